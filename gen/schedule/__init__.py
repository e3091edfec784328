"""Schedules: the decisions behind each kernel, and their files."""
