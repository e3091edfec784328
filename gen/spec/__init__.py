"""The first level: a spec, read, checked and typed."""
