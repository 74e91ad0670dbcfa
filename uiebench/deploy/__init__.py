"""Work outside a study: enhancing, scoring and predicting on files and videos, and exporting."""
