"""examples/kzg against c-kzg and go-eth-kzg, on Ethereum's setup. A goal is met if it is met against both."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random

from ..folder import Code
from ..rows import Built, Goal, Job, Library, Row
from ..tools import CACHE, SOURCES, compiler, run_tool
from .blst import BLST
from .crates import crate_folder
from .gnark import go_archive

C_KZG_VERSION, GO_VERSION = "2.1.8", "1.5.0"
SETUP_IN_CRATE = "src/trusted_setup.txt"
GOALS = {
    "kzg_commit": {"ifma": Goal(4.5), "avx2": Goal(3.3, for_zen=True)},
    "kzg_verify_64": {"ifma": Goal(3.3), "avx2": Goal(2.2, for_zen=True)},
}
_EXAMPLE = SOURCES.parent / "examples" / "kzg"
_BLOBS, _BLOB_BYTES = 64, 1 << 17
_FEATURES = ("adx", "bmi2")


def c_kzg_folder(scratch: Path) -> Path:
    return crate_folder(scratch, "c-kzg", C_KZG_VERSION)


def _c_kzg(scratch: Path) -> Built:
    """Its C alone, which links with the blst that the other rows have."""
    crate = c_kzg_folder(CACHE / f"c-kzg-{C_KZG_VERSION}")
    includes = (crate / "src", crate / "blst" / "bindings")
    flags = ["-O3", "-DNDEBUG", *(f"-I{path}" for path in includes)]
    run_tool("compile c-kzg", [compiler(), *flags, "-c", crate / "src" / "ckzg.c", "-o", scratch / "ckzg.o"])
    return Built(includes, (scratch / "ckzg.o",))


def _example(code: Code, scratch: Path) -> Built:
    """Both it and c-kzg read the setup from the path that setup_path.h has."""
    folder, own = code.dispatched.build(scratch), scratch / "kzg"
    own.mkdir()
    setup = shutil.copy(c_kzg_folder(CACHE / f"c-kzg-{C_KZG_VERSION}") / SETUP_IN_CRATE, own)
    (own / "setup_path.h").write_text(f'#define SETUP_PATH "{setup}"\n')
    includes = [f"-I{path}" for path in folder.includes]
    run_tool("compile examples/kzg", [compiler(), "-O2", *includes, "-c", *_EXAMPLE.glob("*.c")], cwd=own)
    return Built((_EXAMPLE, own), (*own.glob("*.o"), *folder.objects))


C_KZG = Library(
    f"c-kzg {C_KZG_VERSION}",
    "#include <ckzg.h>\nstatic KZGSettings settings;",
    _FEATURES,
    _c_kzg,
    hosted=True,
)
GO_ETH_KZG = Library(
    f"go-eth-kzg {GO_VERSION}",
    "#include <eth_kzg.h>",
    _FEATURES,
    partial(go_archive, "eth_kzg.go", "github.com/crate-crypto/go-eth-kzg", GO_VERSION),
    hosted=True,
)

_LOAD = "if (!setup && !(setup = kzg_load_setup(SETUP_PATH, NULL, 0))) __builtin_trap();"
_LOAD_C_KZG = 'if (load_trusted_setup_file(&settings, fopen(SETUP_PATH, "r"), 0)) __builtin_trap();'
# Memory is what a second setup takes from malloc, or all that Go holds. Only ours adds a call's scratch.
_HELD = "({{ struct mallinfo2 a = mallinfo2(); {} struct mallinfo2 b = mallinfo2();"
_HELD += " b.uordblks + b.hblkhd - a.uordblks - a.hblkhd; }})"
# Either side's commitments and proofs are ours, which are quicker to make.
_PROVE = f"""for (size_t k = 0; k < {_BLOBS}; k++) {{
    kzg_blob_to_commitment(commitments + 48 * k, blobs + {_BLOB_BYTES} * k, setup);
    kzg_compute_blob_proof(proofs + 48 * k, blobs + {_BLOB_BYTES} * k, commitments + 48 * k, setup);
}}"""
_BATCH = f"answer, blobs, commitments, proofs, {_BLOBS}"
# Ours, c-kzg's and go-eth-kzg's.
_CALLS = {
    "kzg_commit": (
        "kzg_blob_to_commitment(answer, blobs, setup);",
        "blob_to_kzg_commitment(answer, blobs, &settings);",
        "eth_kzg_commit(answer, blobs);",
    ),
    "kzg_verify_64": (
        f"kzg_verify_blob_proof_batch({_BATCH}, setup);",
        f"verify_blob_kzg_proof_batch({_BATCH}, &settings);",
        f"eth_kzg_verify({_BATCH});",
    ),
}


def kzg_rows(code: Code) -> list[Row]:
    if not {"g1_msm_table_vartime", "g2_msm_vartime", "fr_ntt"} <= code.procedures.keys():
        return []
    prelude = '#include "kzg.h"\n#include "setup_path.h"\n#include <malloc.h>\nstatic kzg_setup *setup;'
    example = Library(f"kzg-{code.target}", prelude, code.dispatched.features, partial(_example, code), True)
    blobs = bytearray(Random(0).randbytes(_BLOBS * _BLOB_BYTES))
    blobs[::32] = blobs[::32].translate(bytes(top % 0x73 for top in range(256)))  # below r
    rows = []
    for name, (own, in_c, in_go) in _CALLS.items():
        if name == "kzg_commit":
            buffers = {"blobs": bytes(blobs[:_BLOB_BYTES]), "answer": bytes(48)}
            ours = Job(name, (example,), buffers, own, _LOAD)
        else:
            points = dict.fromkeys(("commitments", "proofs"), bytes(48 * _BLOBS))
            buffers = {"blobs": bytes(blobs), **points, "answer": bytes(8)}
            ours = Job(
                name, (example,), buffers, own, _LOAD + _PROVE, "if (!*(bool *)answer) __builtin_trap();"
            )
        terms = _BLOB_BYTES // 32 if name == "kzg_commit" else 2 * _BLOBS + 1
        scratch = f"{code.procedures['g1_msm_work_size']}({terms}) + {2 * _BLOB_BYTES}"
        ours = replace(ours, memory=f"{_HELD.format('kzg_load_setup(SETUP_PATH, NULL, 0);')} + {scratch}")
        for peer, libraries, call, load, held in (
            ("c-kzg", (C_KZG, BLST), in_c, _LOAD_C_KZG, _HELD.format(_LOAD_C_KZG)),
            ("go-eth-kzg", (GO_ETH_KZG,), in_go, "eth_kzg_load();", "eth_kzg_held()"),
        ):
            theirs = replace(
                ours,
                name=peer,
                libraries=(example, *libraries),
                call=call,
                setup=ours.setup + load,
                memory=held,
            )
            title, goal = f"{name}_{peer.replace('-', '_')}", GOALS[name].get(code.target)
            rows.append(Row(title, code.target, "call", ours, theirs, goal, long=True))
    return rows
