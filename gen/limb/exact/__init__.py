"""Arithmetic on one lane with a 64-bit multiplier, in which every element is fully reduced."""
