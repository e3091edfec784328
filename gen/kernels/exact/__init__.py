"""A formula as calls of fully reduced arithmetic on one lane. `kernels.py` is the way in."""
