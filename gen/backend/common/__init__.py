"""What every architecture shares: control flow, variables and their registers, probes, wrappers and names.

Load-and-store machines also share selection, spills, the layout of frames and counts: see `code.py`.
"""
