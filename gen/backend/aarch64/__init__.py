"""AArch64: code on words in general registers, and the frames, calls and text that NEON code shares."""
