"""Procedures: whole jobs in plain C, which calls generated functions for all its arithmetic.

The C is a template of ours, never a user's, so a spec stays data. Each template has a module in `templates/`
that reads its keys, and says what it exports.
"""
