"""A formula as straight-line code, and the lane kernels and array functions that export one."""
