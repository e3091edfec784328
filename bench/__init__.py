"""Benchmarks a generated folder against its peers. docs/internals/performance.md gives the method."""
