"""The proof of results for each kind of function in a manifest. Each returns, or raises NotProved."""

from collections.abc import Callable

from ..cases.rings import ring_of
from ..errors import OnlyTested
from ..manifest import Function
from .kernels import prove_function
from .subject import Subject


def _lanes(subject: Subject, function: Function) -> None:
    prove_function(subject, function, ())


def _array(subject: Subject, function: Function) -> None:
    # Two whole vectors of elements, and every remainder.
    most = 2 * (8 if "avx512f" in subject.target.features else 4)
    prove_function(subject, function, range(most + 1))
    raise OnlyTested(f"proved for each n up to {most}; longer arrays are only tested")


def _program(subject: Subject, function: Function) -> None:
    raise OnlyTested("a program's results are only tested")


def _ring(subject: Subject, function: Function) -> None:
    from .ring.product import prove_product  # SciPy takes a moment to load, and only rings need it.

    ring, small = ring_of(subject.spec, function)
    prove_product(subject.code, ring, function.symbol, small, function.stack or 0)


PROOFS: dict[str, Callable[[Subject, Function], None]] = {
    "kernel": _lanes,
    "pack": _lanes,
    "unpack": _lanes,
    "array": _array,
    "program": _program,
    "ring": _ring,
}
