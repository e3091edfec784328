"""Proves assembled code right for all inputs, and constant-time, as far as docs/internals/proofs.md says."""
