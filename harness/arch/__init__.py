"""What the checker and the prover know of each architecture. `architecture.py` says what one must give."""
