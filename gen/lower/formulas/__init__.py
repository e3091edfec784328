"""The exports of a formula: lane kernels, array functions, and those on one element."""
