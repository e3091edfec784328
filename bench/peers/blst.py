"""blst, built by cargo from its crate, and its field arithmetic as jobs."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from lanegen.gen.spec.model import Spec

from ..operands import coefficients, element_bytes, to_montgomery_words, to_words
from ..rows import Built, Job, Library
from ..tools import CACHE
from .crates import cargo

VERSION = "0.3.17"

DEPENDENCY = f'[dependencies]\nblst = {{ version = "={VERSION}", features = ["force-adx"] }}\n'

# For each of our formulas, blst's most direct call. It takes the result and then the operands.
CALLS = {
    "fp_add": "add_mod_384({}, MODULUS)",
    "fp_sub": "sub_mod_384({}, MODULUS)",
    "fp_mul": "mulx_mont_384({}, MONTGOMERY)",
    "fp_sqr": "sqrx_mont_384({}, MONTGOMERY)",
    "fp_inv": "blst_fp_inverse({})",
    "fp2_add": "add_mod_384x({}, MODULUS)",
    "fp2_sub": "sub_mod_384x({}, MODULUS)",
    "fp2_mul": "mulx_mont_384x({}, MONTGOMERY)",
    "fp2_sqr": "sqrx_mont_384x({}, MONTGOMERY)",
    "fp2_inv": "blst_fp2_inverse({})",
    "fp12_mul": "blst_fp12_mul({})",
    "fp12_sqr": "blst_fp12_sqr({})",
    "fp12_inv": "blst_fp12_inverse({})",
    "fp12_mul_sparse": "blst_fp12_mul_by_xy00z0({})",
    "fp12_cyclotomic_sqr": "blst_fp12_cyclotomic_sqr({})",
}


def _fetch(_scratch: Path) -> Built:
    folder = CACHE / f"blst-{VERSION}"
    archive = folder / "libblst.a"
    if not archive.exists():
        output = cargo(
            f"build the crate blst {VERSION}",
            folder,
            DEPENDENCY,
            "",
            ["build", "--release", "--message-format=json"],
            # Some compilers add a stack guard, which slows blst and cannot run on Bochs.
            env={"CFLAGS": "-fno-stack-protector"},
        )
        messages = [m for m in map(json.loads, output.splitlines()) if "blst" in m.get("package_id", "")]
        crate = next(
            Path(m["manifest_path"]).parent for m in messages if m.get("target", {}).get("name") == "blst"
        )
        built = next(Path(m["out_dir"]) for m in messages if m.get("linked_libs"))
        for header in ("blst.h", "blst_aux.h"):
            shutil.copyfile(crate / "blst" / "bindings" / header, folder / header)
        # Last and in one step, because its presence says that the cache is whole.
        shutil.copyfile(built / "libblst.a", folder / "libblst.part").replace(archive)
    return Built((folder,), (archive,))


BLST = Library(f"blst {VERSION}", '#include "peers/blst_glue.h"', ("adx", "bmi2"), _fetch)


def field_job(spec: Spec, formula: str, fields: Sequence[str], count: int, montgomery: bool) -> Job:
    """`count` independent calls on the operands that our side gets.

    blst always works on its own Montgomery form, and no conversion is timed. `montgomery` says that our
    side's words are in that form already.
    """
    operands = []
    for position, field in enumerate(fields):
        size = spec.fields[field].size
        values = coefficients(spec, position, count * size)
        operands.append([values[k : k + size] for k in range(0, len(values), size)])
    if formula == "fp12_mul_sparse":
        # blst takes the three Fp2 factors as one Fp6.
        operands[1:] = [[x + y + z for x, y, z in zip(*operands[1:], strict=True)]]

    convert = to_words if montgomery else to_montgomery_words
    buffers = {
        f"in{position}": b"".join(convert(spec, element) for element in operand)
        for position, operand in enumerate(operands)
    }
    size = count * element_bytes(spec, fields[0])
    buffers = {"out": bytes(size), **buffers}
    call = CALLS[formula].format(", ".join(f"{name} + k * {len(b) // count}" for name, b in buffers.items()))
    finish = f"copy(answer, out, {size});" if montgomery else f"words_from_blst(answer, out, {size // 48});"
    return Job(
        name="blst",
        libraries=(BLST,),
        buffers={**buffers, "answer": bytes(size)},
        call=f"for (size_t k = 0; k < {count}; k++) {call};",
        finish=finish,
        units=count,
    )
