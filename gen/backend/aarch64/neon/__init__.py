"""Vectors of four lanes in NEON's 128-bit registers: select -> fuse -> schedule -> allocate."""
