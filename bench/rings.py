"""The rows of any ring."""

import struct
from random import Random

from lanegen.gen.spec.model import Ring
from lanegen.gen.spec.ring import EXPORTS

from .folder import Code, Function
from .rows import Goal, Job, Row

# The general product may take a tenth longer than the one with a small operand.
_NEARLY_AS_FAST = Goal(1 / 1.1)


def ring_rows(ring: Ring, code: Code) -> list[Row]:
    jobs = {name: ring_job(ring, code, function) for name, function in code.functions.items()}
    rows = []
    for name, job in jobs.items():
        peer = None if EXPORTS[name] else jobs.get("mul_small")
        rows.append(Row(name, code.target, "call", job, peer, _NEARLY_AS_FAST if peer else None))
    return rows


def ring_job(ring: Ring, code: Code, function: Function) -> Job:
    """Both products take the same small g, so that their answers can be compared."""
    n, rng = ring.degree, Random(0)
    f, g = ([rng.randint(-most, most) for _ in range(n)] for most in (ring.half, 1))
    buffers = {
        "f": struct.pack(f"<{n}h", *f),
        "g": struct.pack(f"<{n}{'b' if EXPORTS[function.operation] else 'h'}", *g),
        "answer": bytes(2 * n),
    }
    return Job(function.operation, (code.library,), buffers, f"{function.symbol}(answer, f, g);")
