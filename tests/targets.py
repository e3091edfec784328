"""Words for `gen`, in tests that are about x86-64. The default targets would take twice the time."""

import re

from lanegen.gen.target import DEFAULT_TARGETS

DEFAULTS = ("--target", ",".join(DEFAULT_TARGETS))
X86 = ("--target", "ifma,avx2")
ARM = ("aarch64", "neon")


def with_neon(text):
    """A spec in which neon has what avx2 has, and the words that generate it for ARM alone."""
    return re.sub(r"(?m)^avx2 = (.*)$", r"\g<0>\nneon = \1", text), ("--target", ",".join(ARM))


def or_x86(words):
    return tuple(words) if "--target" in words else (*words, *X86)
