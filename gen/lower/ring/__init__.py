"""Products in polynomial rings, on narrow lanes. `levels.py` explains the method."""
