"""The last level: text."""
