"""Evaluates a polynomial over a message: block by block in words, and decimated over lanes."""
