"""Products and carries modulo a prime 2^k - c. `columns.py` explains the fold."""
