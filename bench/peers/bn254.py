"""BN254 against gnark-crypto: the row and its goals."""

from lanegen.gen.spec.model import Spec

from ..folder import Code
from ..rows import Goal, Job, Row
from .gnark import GNARK
from .points import Curve, encode, pairs

Z = 0x44E992B44A6909F1
CURVE = Curve(
    prime=36 * Z**4 + 36 * Z**3 + 24 * Z**2 + 6 * Z + 1,
    order=36 * Z**4 + 36 * Z**3 + 18 * Z**2 + 6 * Z + 1,
    g1=((1, 0), (2, 0)),
    g2=(
        (
            0x1800DEEF121F1E76426A00665E5C4479674322D4F75EDADD46DEBD5CD992F6ED,
            0x198E9393920D483A7260BFB731FB5D25F1AA493335A9E71297E485B7AEF312C2,
        ),
        (
            0x12C85EA5DB8C6DEB4AAB71808DCB408FE3D1E7690C43D37B4CE6CC0166FA7DAA,
            0x090689D0585FF075EC9E99AD690C3395BC4B313370B38EF355ACDADCD122975B,
        ),
    ),
)
GT_BYTES = 12 * 32
GOALS = {"ifma": Goal(2.2), "avx2": Goal(1.5, for_zen=True)}


def suite(spec: Spec, code: Code, own: list[Row]) -> list[Row]:
    function = code.functions.get("pairing_unchecked")
    if function is None:
        return own
    points = pairs(CURVE, 1)
    buffers = {"g1": encode(CURVE, points.g1), "g2": encode(CURVE, points.g2), "answer": bytes(GT_BYTES)}
    ours = Job(function.symbol, (code.library,), buffers, f"{function.symbol}(answer, g1, g2);")
    peer = Job(
        name="gnark-crypto",
        libraries=(GNARK,),
        buffers=buffers,
        setup="gnark_load(g1, g2);",
        call="gnark_pair(1);",
        finish="gnark_store(answer);",
        overhead="gnark_pair(0);",
    )
    return [*own, Row(function.operation, code.target, "pairing", ours, peer, GOALS.get(code.target))]
