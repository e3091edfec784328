"""The third level: which products and reductions share a round of the lanes."""
