"""What every architecture shares: control flow, names, totals over calls, and what a back end must offer.

Load-and-store machines also share selection, registers, wiping and counts: see `code.py`.
"""
