"""Proves that machine code does what a program says, step for step. `walk.py` explains how."""
