"""A file's bytes as tables."""
