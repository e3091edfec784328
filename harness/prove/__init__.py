"""Proves assembled code right for all inputs, and constant-time. docs/proofs.md says exactly how far."""
