"""A long formula as calls of shared rounds. `staged.py` is the way in."""
