"""Whatever a random spec generates agrees with plain integers on each target, and is proved."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain
from random import Random

import pytest

from lanegen.cli import main
from lanegen.gen.spec.load import load_spec
from lanegen.harness.build import Builder
from lanegen.harness.calls import Pointer
from lanegen.harness.cases import BUILDERS
from lanegen.harness.manifest import read_manifest
from lanegen.harness.prove.folder import RESULTS, TIMING, prove_folder
from lanegen.harness.runners import Runners
from lanegen.harness.trial import Case, run_cases

from ..targets import with_neon
from .random_specs import random_spec

QUICK, SEEDS, ARM_SEEDS = (133, 149, 206), 300, 50
# One more than the most lanes, so that an array or a batch has a whole block and a rest.
ITEMS = 9


def generated(spec, folder, on_arm):
    text, targets = with_neon(spec.text) if on_arm else (spec.text, ())
    (folder / "t.toml").write_text(text)
    only = "run" if spec.program else "f"
    assert (
        main(["gen", str(folder / "t.toml"), "--out", str(folder), "--only", only, "--no-run", *targets]) == 0
    )
    return folder / "t"


def number(rng, prime):
    return rng.choice((0, 1, prime - 1, prime // 2, *[rng.randrange(prime)] * 4))


def case(expected, inputs, counts, flag=None):
    def judge(buffers, value):
        right = buffers[0] == expected and flag in (None, value % 2**32)
        return [] if right else [f"gave {buffers[0].hex()} and {value}, not {expected.hex()} and {flag}"]

    buffers = (bytes(len(expected)), *inputs)
    arguments = (*map(Pointer, range(len(buffers))), *counts)
    names, shown = tuple("rabc"[: len(buffers)]), [data.hex() for data in inputs]
    return Case("plain integers", names, buffers, arguments, frozenset({0}), judge, lambda: shown)


def array_cases(spec, function, rng):
    size = 8 * -(-spec.prime.bit_length() // 64)
    scale = 2 ** (8 * size) if function.montgomery else 1

    def encoded(elements):
        numbers = chain(*(element.numbers for element in elements))
        return b"".join((n * scale % spec.prime).to_bytes(size, "little") for n in numbers)

    count = 3 * ITEMS
    inputs = [
        [field.of([number(rng, spec.prime) for _ in range(field.size)]) for _ in range(count)]
        for field in spec.inputs
    ]
    return [case(encoded(map(spec.formula, *inputs)), list(map(encoded, inputs)), [count])]


def program_cases(spec, function, rng):
    width = -(-spec.prime.bit_length() // 8)
    items = []
    for _ in range(2 * ITEMS):
        numbers = [number(rng, spec.prime) for _ in range(spec.sizes[1] // width)]
        order = rng.choice(("big", "little"))
        data = b"".join(n.to_bytes(width, order) for n in numbers)
        key = bytes(rng.choice((0, 255, rng.randrange(256))) for _ in range(spec.sizes[2]))
        out = bytearray(spec.sizes[0])
        flag = spec.program(out, data, key)
        items.append((bytes(out), data, key, flag))
    if not function.batch:
        return [case(out, [data, key], [], flag) for out, data, key, flag in items]
    batches = [list(zip(*batch, strict=True)) for batch in (items[:ITEMS], items[ITEMS:-1], items[-1:])]
    return [
        case(b"".join(outs), [b"".join(data), b"".join(keys)], [len(outs)], all(flags))
        for outs, data, keys, flags in batches
    ]


def compare(spec, folder):
    """A lane kernel has no plain form of its elements, so it gets some of the check's cases."""
    manifest = read_manifest(folder, BUILDERS)
    loaded = load_spec(str(folder / manifest.spec), name=manifest.name)
    with ExitStack() as cleanup:
        builder = Builder(folder.parent, cleanup.enter_context(ThreadPoolExecutor(1)))
        runners = Runners(builder, cleanup, None, None)
        for target in manifest.targets.values():
            symbols = [function.symbol for function in target.functions]
            sources = [folder / target.source]
            if target.name == "c":
                sources += [folder / other.source for other in manifest.targets.values() if other != target]
            runner = runners.open(target, sources, symbols, loaded.extensions.get(target.name, ()))
            for function in target.functions:
                plain = {"array": array_cases, "program": program_cases}.get(function.kind)
                rng = Random(0)
                cases = (
                    plain(spec, function, rng)
                    if plain
                    else BUILDERS[function.kind](loaded, function, rng, 1)[:8]
                )
                run_cases(function, cases, [(target.source, runner)])


@pytest.mark.parametrize(
    ("seed", "on_arm"),
    [
        *(pytest.param(seed, False, marks=[pytest.mark.full] * (seed not in QUICK)) for seed in range(SEEDS)),
        *(pytest.param(seed, True, marks=pytest.mark.full) for seed in range(ARM_SEEDS)),
    ],
)
def test_a_random_spec_is_right_and_proved(seed, on_arm, tmp_path):
    spec = random_spec(seed)
    print(spec.text)
    folder = generated(spec, tmp_path, on_arm)
    compare(spec, folder)
    verdicts = prove_folder(folder, claims=[RESULTS, TIMING], run=False)
    assert verdicts and [verdict for verdict in verdicts if verdict.status != "proved"] == []
