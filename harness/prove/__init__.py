"""Proves assembled code right for all inputs, and constant-time. docs/internals/proofs.md says exactly how far."""
