"""Words for `gen`, in tests that are about x86-64. The default targets would take twice the time."""

from lanegen.gen.target import DEFAULT_TARGETS

DEFAULTS = ("--target", ",".join(DEFAULT_TARGETS))
X86 = ("--target", "ifma,avx2")
ARM = ("aarch64", "neon")


def or_x86(words):
    return tuple(words) if "--target" in words else (*words, *X86)
