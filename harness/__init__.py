"""Runs assembled output against the spec. It shares only the spec reader with the generator."""
