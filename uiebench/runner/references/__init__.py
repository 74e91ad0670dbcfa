"""Task-inspired references: models vote on each training image's best version."""
