"""Whole functions of the limb level: what each kind of export does around its kernels."""
