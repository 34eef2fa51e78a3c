"""Programs with a planted cause of slowness, and their recorded journals. See README.md."""
