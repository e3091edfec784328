"""The second level: a formula as base-field sums, products and reductions."""
