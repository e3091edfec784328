"""The committed folders against blst and gnark-crypto, as `bench` builds them."""

import shutil
import subprocess
from pathlib import Path

import pytest

from bench.peers.blst import BLST
from bench.peers.msm import GNARK_MSM, GROUPS

from .user import compile_folder


@pytest.mark.full
@pytest.mark.parametrize("curve", ["bls12-381", "bn254"])
def test_random_and_colliding_sums_of_every_size_to_300(checkout, tmp_path, curve):
    if not (shutil.which("cargo") and shutil.which("go")):
        pytest.skip("cargo and Go build the peers")
    folder, name = checkout / "out" / curve, curve.replace("-", "_")
    objects = compile_folder(folder, [f"-DLG_{name.upper()}_NO_IFMA"], tmp_path)
    for built in (BLST.build(tmp_path), GNARK_MSM.build(tmp_path)):
        objects += [*(f"-I{path}" for path in built.includes), *built.objects]
    for degree, group in enumerate(("g1", "g2"), 1):
        macros = [f'-DHEADER="{folder / name}.h"', f"-DG(f)=lg_{name}_{group}_##f"]
        macros += [f"-DGROUP={GROUPS.index((curve, group))}"]
        if curve == "bls12-381":
            macros += [f"-DPOINT_WORDS={12 * degree}", f"-DBLST(f)=blst_p{degree}##f"]
        else:
            macros += [f"-DPOINT_WORDS={8 * degree}"]
        source, program = Path(__file__).with_name("peers.c"), tmp_path / group
        subprocess.run(["gcc", *macros, source, *objects, "-pthread", "-o", program], check=True)
        sizes = [str(n) for n in (range(1, 301) if group == "g1" else (*range(1, 41), 128, 300))]
        assert subprocess.check_output([program, *sizes], text=True).split() == sizes
