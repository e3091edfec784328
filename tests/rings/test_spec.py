"""The `[ring]` table: what it reads, and why it refuses."""

import pytest

from lanegen.gen.errors import UserError
from lanegen.gen.spec.load import load_spec
from lanegen.gen.target import DEFAULT_TARGETS


def test_the_modulus_may_use_constants_and_any_variable(ring_spec):
    spec = load_spec(ring_spec(modulus="-(3*t + 4592) + t^(2*n) - t^0*5", more="[constants]\nn = 40"))
    assert (spec.ring.degree, spec.ring.tail) == (80, ((0, 6), (1, 3)))
    assert not spec.formulas


@pytest.mark.parametrize(
    ("more", "block", "padded"), [("", 16, 96), ("padded = 108", 18, 108), ("block = 20", 20, 120)]
)
def test_padding_and_block_size_follow_from_each_other(ring_spec, more, block, padded):
    ring = load_spec(ring_spec(more=more)).ring
    assert (ring.block, ring.padded) == (block, padded)


def test_a_target_may_have_its_own_steps_and_the_resolved_spec_keeps_them(ring_spec, tmp_path):
    spec = load_spec(ring_spec(more="[ring.targets.c]\nsteps = []"))
    assert {name: ring.block for name, ring in spec.rings.items()} == dict.fromkeys(DEFAULT_TARGETS, 16) | {
        "c": 90
    }
    (tmp_path / "again.toml").write_text(spec.resolved)
    assert load_spec(str(tmp_path / "again.toml")).rings == spec.rings


@pytest.mark.parametrize(
    ("words", "key", "cause"),
    [
        ({"q": 7, "steps": "[{ toom = 3, points = [0, 1, -1, 3, -4] }]"}, "steps.1.points", "3 and -4 are"),
        ({"q": 7, "steps": "[{ toom = 6 }]"}, "steps.1.points", "11 points, and modulo 7 there are only 8"),
        ({"steps": '[{ toom = 2, points = ["inf", 1, "inf"] }]'}, "steps.1.points", "divide by zero"),
        ({"steps": "[{ toom = 3, points = [0, 1] }]"}, "steps.1.points", "needs 5 points, and 2 are given"),
        ({"steps": "[{ toom = 2, points = [0, 1, 0.5] }]"}, "steps.1.points", "a list of integers"),
        ({"steps": "[{ karatsuba = 2, points = [0] }]"}, "steps.1.points", "only a Toom step"),
        ({"steps": "[{ karatsuba = 7 }]"}, "steps.1.karatsuba", "from 2 to 6"),
        ({"steps": "[{ karatsuba = true }]"}, "steps.1.karatsuba", "from 2 to 6"),
        ({"steps": "[{ toom = 2, karatsuba = 2 }]"}, "steps.1", "either"),
        ({"steps": "[{ tom = 2 }]"}, "steps.1", "did you mean 'toom'"),
        ({"steps": "[{ toom = 2, levels = 6 }, { toom = 2, levels = 6 }]"}, "steps", "more than 10 levels"),
        ({"steps": "[{ toom = 12, levels = 10 }]"}, "steps", "the limit is 2,304"),
        ({"steps": '"toom"'}, "steps", "a list of steps"),
        ({"q": 12289, "steps": "[]"}, "steps", "overflow 32 bits; split further, to blocks of at most 46"),
        ({"modulus": "x^761 - 1", "steps": "[]"}, "steps", "at most 128"),
        ({"more": "padded = 100"}, "padded", "6 pieces"),
        ({"more": "padded = 90"}, "padded", "must be even"),
        ({"more": "padded = 84"}, "padded", "from 89"),
        ({"more": "block = 14"}, "block", "hold 84 coefficients, not 89"),
        ({"more": "padded = 96\nblock = 18"}, "block", "make 108, and not 96"),
        ({"more": "[ring.targets.avx]\nsteps = []"}, "targets", "did you mean 'avx2'"),
        ({"more": "[ring.targets.c]\nblock = 4"}, "targets.c.steps", "a list of steps"),
        ({"modulus": "2*x^89 - 1"}, "modulus", "monic"),
        ({"modulus": "4591*x^89 + x^3"}, "modulus", "the degree is 3"),
        ({"modulus": "x^(2^40)"}, "modulus", "from 0 to 2048"),
        ({"modulus": "x^89 - y"}, "modulus", "exactly one name"),
        ({"modulus": "x^89 - x^45"}, "modulus", "at most half its degree"),
        ({"modulus": "(x + 1)^89"}, "modulus", "a sum of integers times powers of x"),
        ({"q": 65537}, "", "below 2^14"),
        ({"more": '[formulas.f]\ninputs = { a = "fp" }\nbody = "return a"'}, "", "no formulas"),
        ({"more": "[targets]\navx2 = { radix = 20 }"}, "", "no radix"),
        ({"more": "[targets]\nrv64 = {}"}, "", "cannot be generated for rv64"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(ring_spec, words, key, cause):
    with pytest.raises(UserError) as refusal:
        load_spec(ring_spec(**words))
    assert f"r.toml: {f'ring.{key}'.rstrip('.')}: " in str(refusal.value) and cause in str(refusal.value)


def test_show_counts_the_multiplications_of_toom_6_over_five_karatsuba_levels(lanegen, checkout):
    spec = checkout / "examples" / "sntrup761-toom6.toml"
    assert "2,673 x 4 x 4 = 42,768 multiplications" in lanegen("show", spec, "--target", "avx2").ok().out
