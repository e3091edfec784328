"""Multi-scalar multiplication in a group of points of a short Weierstrass curve."""

from dataclasses import replace

from ..keys import Keys
from ..model import Export, Parameter

# A digit is read as three whole bytes, and a part's last byte must be all sign.
_SPARE_BITS = 24
# The widest window, which must fit one call of Horner's rule, and a bound on the C's arrays of steps.
_STEPS = range(16, 1025)
# The C keeps this many points on the stack: those that it validates at a time, and three vectors.
_STACKED_POINTS = 64
# Up to this many points, tables of multiples beat buckets. The plain sum needs no more room than they do.
_FEW = 32

# Each kernel's counts of outputs and of inputs.
_KERNELS = {
    "times_gap": (1, 3),
    "tangent": (2, 2),
    "add": (2, 4),
    "invert": (1, 1),
    "gaps": (2, 4),
    "images": (2, 2),
    "enter": (1, 1),
    "leave": (1, 1),
}


def describe(keys: Keys) -> list[Export]:
    name, field = keys.name, keys.field("field")
    field_words = field.element_words
    point_bytes, point = 2 * field.element_bytes, 2 * 8 * field_words
    _bounded(keys, "order", range(3, 2**1024))
    scalar_bytes = _bounded(keys, "scalar_bytes", range(1, 129))
    parts, steps = _bounded(keys, "parts", range(1, 3)), _bounded(keys, "steps", _STEPS)
    part_bits = _bounded(keys, "part_bits", range(2, 1026))
    scalar_words, part_bytes = -(-scalar_bytes // 8), 8 * -(-(part_bits + _SPARE_BITS) // 64)
    keys.values |= {
        "field_words": field_words,
        "point_bytes": point_bytes,
        "scalar_words": scalar_words,
        "part_bytes": part_bytes,
        "few": _FEW,
    }

    for role, (gives, takes) in _KERNELS.items():
        keys.kernel(role, [field.name] * gives, [field.name] * takes, f"{name}_{role}")
    keys.packed("element", field.name, compact=True)
    scalar = 8 * scalar_words
    keys.program("split", [parts * part_bytes], [scalar], flag=False, mode="batch", default=f"{name}_split")
    keys.program(
        "horner", [point], [point, steps * point, steps], flag=False, default=f"{name}_horner_vartime"
    )
    keys.program("multiple", [point], [point, scalar], flag=False, default=f"{name}_multiple")
    keys.program("to_mont", [point], [point_bytes], flag=True, mode="batch")
    keys.program("from_mont", [point_bytes], [point], flag=False)

    stack = _STACKED_POINTS * (point + scalar) + 9 * steps
    return _exports(name, 2 * field_words, point_bytes, scalar_words, scalar_bytes, stack)


def _bounded(keys: Keys, key: str, allowed: range) -> int:
    value = keys.integer(key)
    if value not in allowed:
        most = f"{allowed[-1]:,}" if allowed[-1] < 2**32 else f"{allowed[-1].bit_length()} bits"
        raise keys.place(key).error(f"expected a number from {allowed[0]} up to {most}")
    return value


def _exports(
    name: str, point_words: int, point_bytes: int, scalar_words: int, scalar_bytes: int, stack: int
) -> list[Export]:
    n = Parameter("n", "count")
    form = f"{point_words} words: x then y in Montgomery form, below p, or all zero for infinity"
    r = Parameter("r", "out", form, "uint64_t", point_words)
    points = Parameter("points", "in", f"n points, each {form}", "uint64_t", point_words, "n")
    integers = f"n integers, each any {scalar_words} little-endian words, not in Montgomery form"
    scalars = Parameter("scalars", "in", integers, "uint64_t", scalar_words, "n")
    work = Parameter("work", "work", f"{name}_work_size(n) bytes", sized_by=f"{name}_work_size")
    table_bytes, table_size = f"{name}_table_size(n) bytes", f"{name}_table_size"
    encoded = (
        Parameter("r", "out", f"a point of {point_bytes} bytes", size=point_bytes),
        Parameter("points", "in", f"n points of {point_bytes} bytes", size=point_bytes, per="n"),
        Parameter(
            "scalars",
            "in",
            f"n integers, each any {scalar_bytes} big-endian bytes",
            size=scalar_bytes,
            per="n",
        ),
    )
    weighted = "Sets r to the sum of scalars[i] times"
    unchecked = "Nothing is checked: with a point outside the subgroup the result means nothing."
    refusal = "or 0 if n is too large"
    return [
        Export(
            f"{name}_work_size",
            "work_size",
            f"The bytes of work space for up to n points, {refusal}.",
            (n,),
            "size_t",
            neutral=True,
        ),
        Export(
            f"{name}_vartime",
            "checked",
            f"{weighted} points[i], and returns 1."
            " If a point is invalid or n is too large, zeroes r and returns 0.",
            (*encoded, n, work),
            "int",
            stack,
            splits="sum",
        ),
        Export(
            f"{name}_mont_vartime",
            "mont",
            f"{weighted} points[i]. {unchecked}",
            (r, points, scalars, n, work),
            stack=stack,
            splits="sum",
        ),
        Export(
            f"{name}_sum_vartime",
            "sum",
            "Sets r to the sum of n points of the curve, in the subgroup or not. Nothing is checked."
            f" Work space for {_FEW} points serves any n.",
            (r, points, n, replace(work, enough=_FEW)),
            stack=stack,
        ),
        Export(
            table_size,
            "table_size",
            f"The bytes of a table for n points, {refusal}.",
            (n,),
            "size_t",
            neutral=True,
        ),
        Export(
            f"{name}_table_init_vartime",
            "table_init",
            f"Makes a table for fixed points. It is for this process, not for storage. {unchecked}",
            (Parameter("table", "out", table_bytes, "uint64_t", sized_by=table_size), points, n, work),
            stack=stack,
            makes=f"{name}_table",
            splits="state",
        ),
        Export(
            f"{name}_table_vartime",
            "table",
            f"{weighted} the table's point i, and returns 1. If the table was made for another n,"
            " or by another target's function, zeroes r and returns 0.",
            (r, Parameter("table", "in", table_bytes, "uint64_t", sized_by=table_size), scalars, n, work),
            "int",
            stack,
            needs=(f"{name}_table_init_vartime", f"{name}_sum_vartime"),
            summed_by=f"{name}_sum_vartime",
        ),
    ]
