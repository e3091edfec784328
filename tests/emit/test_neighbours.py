"""A loop that nearly fills a cache lies in one stretch of the file."""

import re

from ..plain import main


def test_the_ladder_lies_beside_all_that_its_loop_calls(tmp_path):
    words = ("--target", "avx2", "--only", "x25519_batch", "--no-run", "--out", str(tmp_path))
    assert main(["gen", "curve25519", *words]) == 0
    text = (tmp_path / "curve25519/curve25519_avx2.S").read_text()
    _, *parts = re.split(r"(?m)^LG_ROUTINE\(lg_curve25519_(\w+)_avx2\):$", text)
    names, bodies = parts[::2], parts[1::2]
    at = names.index("program_ladder_each")
    loop = re.search(r"(?s)\n1:.*jl 1b", bodies[at])[0]
    called = set(re.findall(r"call R\((\w+)\)", loop))
    assert len(called) > 1 and set(names[at - len(called) : at]) == called
