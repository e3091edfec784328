"""The fourth level: vector operations on limbs, each value with its bounds."""
