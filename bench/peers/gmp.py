"""GMP's mpn functions, from the system's static library, as field multiplications for any prime."""

from pathlib import Path
from typing import Literal

from lanegen.gen.errors import UserError
from lanegen.gen.spec.model import Spec

from ..operands import coefficients, element_bytes, to_montgomery_words, to_words
from ..rows import Built, Job, Library
from ..tools import compiler, run_tool


def _find(_scratch: Path) -> Built:
    archive = Path(run_tool("find GMP", [compiler(), "-print-file-name=libgmp.a"]).decode().strip())
    if not archive.is_absolute():
        raise UserError("", "", "GMP's static library is not installed; install libgmp-dev")
    return Built((), (archive,))


GMP = Library("GMP", '#include "peers/gmp_glue.h"', (), _find)


def product_job(
    spec: Spec, count: int, reduction: Literal["fold", "montgomery"], square: bool = False
) -> Job:
    """`count` independent products of the operands that our side gets. No conversion is timed.

    A fold needs p = 2^k - c, with spare bits in the top word, and a c short enough to go with them.
    """
    words, size, prime = spec.words, element_bytes(spec, spec.base), spec.prime
    convert = to_words if reduction == "fold" else to_montgomery_words
    buffers = {f"in{position}": convert(spec, coefficients(spec, position, count)) for position in (0, 1)}
    buffers |= {"modulus": to_words(spec, [prime]), "wide": bytes(2 * size), "out": bytes(count * size)}
    out, answer, left, right = (f"{name} + k * {size}" for name in ("out", "answer", "in0", "in1"))
    if reduction == "fold":
        spare, constant = -prime.bit_length() % 64, (1 << prime.bit_length()) - prime
        assert spare and constant * ((1 << spare) + constant) < 1 << 64
        reduce = f"gmp_fold({out}, wide, {words}, {spare}, {constant});"
        finish = f"copy({answer}, {out}, {size});"
    else:
        parameters = f"wide, modulus, {words}, {-pow(prime, -1, 1 << 64) % (1 << 64):#x}u"
        reduce = f"gmp_redc({out}, {parameters});"
        finish = f"gmp_widen(wide, {out}, {words}); gmp_redc({answer}, {parameters});"
    product = (
        f"__gmpn_sqr_basecase(wide, {left}, {words});"
        if square
        else f"__gmpn_mul_basecase(wide, {left}, {words}, {right}, {words});"
    )
    each = f"for (size_t k = 0; k < {count}; k++)"
    return Job(
        name="GMP",
        libraries=(GMP,),
        buffers={**buffers, "answer": bytes(count * size)},
        call=f"{each} {{ {product} {reduce} }}",
        finish=f"{each} {{ {finish} gmp_below({answer}, modulus, {words}); }}",
        units=count,
    )
