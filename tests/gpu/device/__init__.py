"""The parts of nvidia.py."""
