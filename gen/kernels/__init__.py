"""Four ways to lower one formula on elements in memory. `lowerings.py` is the way in."""
