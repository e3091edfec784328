"""RV64, with the custom instructions that a spec declares."""
