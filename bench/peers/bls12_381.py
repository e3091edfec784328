"""BLS12-381 against blst: the rows and their goals."""

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from lanegen.gen.spec.model import Spec

from ..elements import chain_job, with_element_peers
from ..folder import Code, Function
from ..operands import coefficients, to_montgomery_words
from ..ours import input_fields
from ..rows import Goal, Job, Row
from .avxbls import layout_rows
from .bls_signatures import signature_rows
from .blst import BLST, CALLS, field_job
from .kzg import kzg_rows
from .points import Curve, encode, pairs

Z = -0xD201000000010000
CURVE = Curve(
    prime=(Z - 1) ** 2 * (Z**4 - Z**2 + 1) // 3 + Z,
    order=Z**4 - Z**2 + 1,
    g1=(
        (
            0x17F1D3A73197D7942695638C4FA9AC0FC3688C4F9774B905A14E3A3F171BAC586C55E83FF97A1AEFFB3AF00ADB22C6BB,
            0,
        ),
        (
            0x08B3F481E3AAA0F1A09E30ED741D8AE4FCF5E095D5D00AF600DB18CB2C04B3EDD03CC744A2888AE40CAA232946C5E7E1,
            0,
        ),
    ),
    g2=(
        (
            0x024AA2B2F08F0A91260805272DC51051C6E47AD4FA403B02B4510B647AE3D1770BAC0326A805BBEFD48056C8C121BDB8,
            0x13E02B6052719F607DACD3A088274F65596BD0D09920B61AB5DA61BBDC7F5049334CF11213945D57E5AC7D055D042B7E,
        ),
        (
            0x0CE5D527727D6E118CC9CDC6DA2E351AADFD9BAA8CBDD3A76D429A695160D12C923AC9CC3BACA289E193548608B82801,
            0x0606C4A02EA734CC32ACD2B02BC28B99CB3E287E85A763AF267492AB572E99AB3F370D275CEC1DA1AAA9075FF05F79BE,
        ),
    ),
)
FP_BYTES = 48
GT_BYTES = 12 * FP_BYTES

_zen = partial(Goal, for_zen=True)
GOALS = {
    "ifma": {
        "fp_mul_8x1": Goal(3.3, cycles=300 / 8),
        "fp_mul_mont_array": Goal(2.8, cycles=45),
        "fp_mul_4x2_chain": Goal(1),
        "fp12_mul_1x8x1": Goal(2.7),
        "fp12_sqr_1x8x1": Goal(2.7),
        "fp12_mul_sparse_1x8x1": Goal(2.7),
        "fp12_cyclotomic_sqr_1x8x1": Goal(2.5),
        "pairing_unchecked": Goal(3.5, cycles=470_000, instructions=1_400_000),
        "pairing_batch_unchecked_64": Goal(4.75, cycles=400_000),
        "pairing_check_unchecked_2": Goal(2.5),
        "pairing_check_unchecked_64": Goal(3.5),
        "g1_mul_unchecked": Goal(1.3),
        "g2_mul_unchecked": Goal(2),
    },
    "avx2": {
        "fp_mul_4x1": _zen(1.65),
        "fp_mul_mont_array": _zen(1.3),
        "fp12_mul_1x4x1": _zen(1.8),
        "fp12_sqr_1x4x1": _zen(1.8),
        "fp12_mul_sparse_1x4x1": _zen(1.8),
        "fp12_cyclotomic_sqr_1x4x1": _zen(1.8),
        "pairing_unchecked": _zen(2.45),
        "pairing_batch_unchecked_64": _zen(2.8),
        "pairing_check_unchecked_2": _zen(1.7),
        "pairing_check_unchecked_64": _zen(2.1),
        "g1_mul_unchecked": _zen(1.1),
        "g2_mul_unchecked": _zen(1.5),
    },
}
ELEMENT_GOALS = dict.fromkeys(("fp_mul_mont", "fp_sqr_mont", "fp_add", "fp_sub"), Goal(1))


@dataclass(frozen=True)
class Program:
    """A row for a whole function. `jobs` makes both sides, given the spec, our code and our symbol."""

    operation: str
    suffix: str
    unit: str
    jobs: Callable[[Spec, Code, str], tuple[Job, Job]]


def suite(spec: Spec, code: Code, own: list[Row]) -> list[Row]:
    rows = [_against_blst(spec, code, row) for row in own]
    for program in PROGRAMS:
        if function := code.functions.get(program.operation):
            ours, peer = program.jobs(spec, code, function.symbol)
            rows.append(Row(program.operation + program.suffix, code.target, program.unit, ours, peer))
    rows += layout_rows(code.target)
    rows = [replace(row, goal=GOALS.get(code.target, {}).get(row.name)) for row in rows]
    rows += signature_rows(code)
    return [*with_element_peers(code, rows, partial(_blst_chain, spec), ELEMENT_GOALS), *kzg_rows(code)]


def _blst_chain(spec: Spec, function: Function) -> Job | None:
    call = CALLS.get(function.formula)
    return chain_job(spec, function, "blst", BLST, call) if call else None


def root_suite(spec: Spec, code: Code, own: list[Row]) -> list[Row]:
    """For bench/specs/bls12-381-sqrt.toml. Both sides square their root, to see whether it is one."""
    if "root" not in code.functions:
        return own
    (x,) = coefficients(spec, 0, 1)
    buffers = {"a": to_montgomery_words(spec, [x * x]), "answer": bytes(FP_BYTES)}
    ours = Job("root", (code.dispatched,), buffers, f"{code.functions['root'].dispatch}(answer, a);")
    peer = Job("blst", (BLST,), buffers, "blst_fp_sqrt(answer, a);")
    return [*own, Row("root", code.target, "call", ours, peer, Goal(1) if code.target != "c" else None)]


def _against_blst(spec: Spec, code: Code, row: Row) -> Row:
    function = code.functions.get(row.name)
    if function is None or function.formula not in CALLS:
        return row
    ours, count = row.ours, row.ours.units
    peer = field_job(spec, function.formula, input_fields(function), count, function.form == "mont")
    if function.formula == "fp12_cyclotomic_sqr":
        # Formulas for it agree only inside the subgroup, where a final exponentiation puts the operand.
        each = f"for (size_t k = 0; k < {count * GT_BYTES}; k += {GT_BYTES})"
        enter = each + " blst_final_exp({0} + k, {0} + k);"
        peer = replace(peer, setup=enter.format("in0"))
        ours = replace(
            ours,
            libraries=(*ours.libraries, BLST),
            buffers={**ours.buffers, "f": peer.buffers["in0"]},
            setup=f"{enter.format('f')}\nwords_from_blst(words0, f, {12 * count});\n{ours.setup}",
        )
    return replace(row, ours=ours, peer=peer)


def _encoded_points(count: int) -> dict[str, bytes]:
    points = pairs(CURVE, count)
    return {"g1": encode(CURVE, points.g1), "g2": encode(CURVE, points.g2)}


def _blst_points(spec: Spec, count: int) -> dict[str, bytes]:
    points = pairs(CURVE, count)
    return {"g1": to_montgomery_words(spec, points.g1), "g2": to_montgomery_words(spec, points.g2)}


def _blst_job(buffers: Mapping[str, bytes], call: str, finish: str = "") -> Job:
    return Job("blst", (BLST,), buffers, call, finish=finish)


def pairings(count: int, spec: Spec, code: Code, symbol: str) -> tuple[Job, Job]:
    answer = bytes(count * GT_BYTES)
    call = f"{symbol}(answer, g1, g2);" if count == 1 else f"{symbol}(answer, g1, g2, {count});"
    ours = Job(symbol, (code.library,), {**_encoded_points(count), "answer": answer}, call, units=count)
    peer = _blst_job(
        {**_blst_points(spec, count), "f": answer, "answer": answer},
        f"blst_miller_loop(f + i * {GT_BYTES}, g2 + i * {4 * FP_BYTES}, g1 + i * {2 * FP_BYTES});\n"
        f"blst_final_exp(f + i * {GT_BYTES}, f + i * {GT_BYTES});",
        f"bytes_from_blst(answer, f, {12 * count});",
    )
    return ours, replace(peer, rounds=count)


def _product_check(count: int, spec: Spec, code: Code, symbol: str) -> tuple[Job, Job]:
    """The product of all the pairs is 1 and the first pairing alone is not, so no constant passes."""
    call = f"((uint8_t *)answer)[0] = {{}}(g1, g2, {count});"
    finish = "((uint8_t *)answer)[1] = {}(g1, g2, 1);"
    buffers = {**_encoded_points(count), "answer": bytes(2)}
    ours = Job(symbol, (code.library,), buffers, call.format(symbol), finish=finish.format(symbol))
    buffers = {**_blst_points(spec, count), "answer": bytes(2)}
    return ours, _blst_job(buffers, call.format("product_is_one"), finish.format("product_is_one"))


def _scalar_multiplication(group: int, spec: Spec, code: Code, symbol: str) -> tuple[Job, Job]:
    """Affine in and affine out. The scalar is below the order, which blst's fast path needs."""
    scalar = random.Random(group).randrange(CURVE.order)
    answer = bytes(2 * group * FP_BYTES)
    buffers = {**_encoded_points(1), "k": scalar.to_bytes(32, "big"), "answer": answer}
    ours = Job(symbol, (code.library,), buffers, f"{symbol}(answer, g{group}, k);")
    peer = _blst_job(
        {**_blst_points(spec, 1), "k": scalar.to_bytes(32, "little"), "r": answer, "answer": answer},
        f"blst_p{group} t;\nblst_p{group}_from_affine(&t, g{group});\n"
        f"blst_p{group}_mult(&t, &t, k, 255);\nblst_p{group}_to_affine(r, &t);",
        f"bytes_from_blst(answer, r, {2 * group});",
    )
    return ours, peer


def _miller_loop(spec: Spec, code: Code, symbol: str) -> tuple[Job, Job]:
    """Miller values agree only after the final exponentiation, so blst applies it to both."""
    buffers = {**_blst_points(spec, 1), "f": bytes(GT_BYTES), "answer": bytes(GT_BYTES)}
    finish = "blst_final_exp(answer, f);"
    ours = Job(symbol, (code.library, BLST), buffers, f"{symbol}(f, g1, g2, 1);", finish=finish)
    return ours, _blst_job(buffers, "blst_miller_loop(f, g2, g1);", finish)


def _final_exponentiation(spec: Spec, code: Code, symbol: str) -> tuple[Job, Job]:
    buffers = {"f": to_montgomery_words(spec, coefficients(spec, 0, 12)), "answer": bytes(GT_BYTES)}
    ours = Job(symbol, (code.library,), buffers, f"{symbol}(answer, f);")
    return ours, _blst_job(buffers, "blst_final_exp(answer, f);")


PROGRAMS = (
    Program("miller_loop_mont", "", "call", _miller_loop),
    Program("final_exp_mont", "", "call", _final_exponentiation),
    Program("pairing_unchecked", "", "pairing", partial(pairings, 1)),
    Program("pairing_batch_unchecked", "_64", "pairing", partial(pairings, 64)),
    Program("pairing_check_unchecked", "_2", "call", partial(_product_check, 2)),
    Program("pairing_check_unchecked", "_64", "call", partial(_product_check, 64)),
    Program("g1_mul_unchecked", "", "call", partial(_scalar_multiplication, 1)),
    Program("g2_mul_unchecked", "", "call", partial(_scalar_multiplication, 2)),
)
