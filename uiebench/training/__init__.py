"""What plugin packages share: seeding, checkpoints, batch order and weight files."""
