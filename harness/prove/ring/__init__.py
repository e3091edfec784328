"""Proves products in polynomial rings, whose code has lanes of 16 and 32 bits."""
