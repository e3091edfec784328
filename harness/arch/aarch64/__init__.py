"""AArch64: the targets aarch64 and neon."""
