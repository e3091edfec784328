"""The packer's layouts against those that avxbls chose by hand, pinned in a spec of their own."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

from lanegen.job import Request

from ..folder import read_folder
from ..ours import kernel_job
from ..rows import Row
from ..tools import CACHE, run_tool

_SPEC = Path(__file__).with_name("avxbls-layouts.toml")
_PINNED = {
    "cyclotomic_hybrid": "cyclotomic_packed",
    "line_dbl_two_way": "line_dbl_packed",
    "line_dbl_four_way": "line_dbl_packed",
    "fp6_mul_two_way": "fp6_mul_packed",
}


def layout_rows(target: str) -> list[Row]:
    """The paper's layouts have eight lanes, so only one target has these rows."""
    if target != "ifma":
        return []
    out = CACHE / "layouts"
    shutil.rmtree(out, ignore_errors=True)
    only = ",".join([*_PINNED, *_PINNED.values()])
    command = [
        sys.executable,
        "-m",
        "lanegen",
        "gen",
        str(_SPEC),
        "--out",
        str(out),
        "--only",
        only,
        "--no-run",
    ]
    run_tool("generate the pinned layouts", command)
    folder = read_folder(Request(str(_SPEC), None, str(out)))
    code = folder.codes[0]
    code = replace(code, library=replace(code.library, name="lanegen-layouts"))
    jobs = {
        f.formula: kernel_job(folder.spec, code, f) for f in code.functions.values() if f.kind == "kernel"
    }
    return [
        Row(f"packer_against_{pinned}", target, "call", jobs[packed], jobs[pinned])
        for pinned, packed in _PINNED.items()
    ]
