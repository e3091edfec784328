"""Benchmarks a generated folder against its peers. docs/performance.md gives the method."""
