"""Everything that knows a peer or a curve. `SUITES` has a line for each spec that has a peer."""

from collections.abc import Callable

from lanegen.gen.spec.model import Polynomial, Spec

from ..folder import Code, Folder
from ..messages.sides import Peers
from ..results import Result
from ..rows import Row
from . import (
    bls12_381,
    bn254,
    csidh512,
    curve25519,
    curve41417,
    p256,
    poly1305,
    riscv_paper,
    secp256k1,
    sntrup761,
)
from .msm import msm_rows
from .transforms import transform_rows

# A suite gives one target's own rows their peers and goals, and adds rows of its own.
Suite = Callable[[Spec, Code, list[Row]], list[Row]]

# The prime is in the key because a user's spec may take any name.
SUITES: dict[tuple[str, int], Suite] = {
    ("bls12-381", bls12_381.CURVE.prime): bls12_381.suite,
    ("bls12-381-sqrt", bls12_381.CURVE.prime): bls12_381.root_suite,
    ("bn254", bn254.CURVE.prime): bn254.suite,
    ("csidh512", csidh512.PRIME): csidh512.suite,
    ("curve25519", curve25519.PRIME): curve25519.suite,
    ("curve41417", curve41417.PRIME): curve41417.suite,
    ("p256", p256.PRIME): p256.suite,
    ("secp256k1", secp256k1.CURVE.prime): secp256k1.suite,
    ("sntrup761", sntrup761.PRIME): sntrup761.suite,
}
# For a spec's polynomial, which is timed at many lengths.
MESSAGE_PEERS: dict[tuple[str, int, Polynomial | None], Peers] = {
    ("poly1305", poly1305.PRIME, poly1305.POLYNOMIAL): poly1305.PEERS,
}

# Figures that need no timing, such as a model's against a paper's. `wanted` takes a row's title and target.
Computed = Callable[[Folder, Callable[[str, str], bool]], list[Result]]
COMPUTED: dict[tuple[str, int], Computed] = {("csidh512", csidh512.PRIME): riscv_paper.results}


def computed_results(folder: Folder, wanted: Callable[[str, str], bool]) -> list[Result]:
    compute = COMPUTED.get((folder.spec.name, folder.spec.prime))
    return compute(folder, wanted) if compute else []


def with_peers(spec: Spec, code: Code, rows: list[Row]) -> list[Row]:
    suite = SUITES.get((spec.name, spec.prime))
    return (
        rows
        if suite is None
        else [*suite(spec, code, rows), *transform_rows(spec, code), *msm_rows(spec, code)]
    )
