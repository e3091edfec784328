"""A program as subroutines that call its formulas' kernels. `entries.py` is the way in."""
