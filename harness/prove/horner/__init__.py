"""Proves a polynomial's functions for messages of every length."""
