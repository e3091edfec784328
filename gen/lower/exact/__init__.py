"""Lowers formulas and programs to fully reduced arithmetic on one lane."""
