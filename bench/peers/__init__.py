"""Everything that knows a peer or a curve. `SUITES` has a line for each spec that has a peer."""

from collections.abc import Callable

from lanegen.gen.spec.model import Spec

from ..folder import Code
from ..rows import Row
from . import bls12_381, bn254, curve25519, curve41417, sntrup761

# A suite gives one target's own rows their peers and goals, and adds rows of its own.
Suite = Callable[[Spec, Code, list[Row]], list[Row]]

# The prime is in the key because a user's spec may take any name.
SUITES: dict[tuple[str, int], Suite] = {
    ("bls12-381", bls12_381.CURVE.prime): bls12_381.suite,
    ("bn254", bn254.CURVE.prime): bn254.suite,
    ("curve25519", curve25519.PRIME): curve25519.suite,
    ("curve41417", curve41417.PRIME): curve41417.suite,
    ("sntrup761", sntrup761.PRIME): sntrup761.suite,
}


def with_peers(spec: Spec, code: Code, rows: list[Row]) -> list[Row]:
    suite = SUITES.get((spec.name, spec.prime))
    return rows if suite is None else suite(spec, code, rows)
