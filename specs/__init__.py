"""Shipped specs, and the formula libraries under `lib/`."""
