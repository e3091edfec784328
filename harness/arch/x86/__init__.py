"""x86-64: the targets avx2 and ifma."""
