"""The proof of ring products: its rules against the Bochs CPU, and its verdicts on faulty code."""

import re
import shutil
import struct
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from lanegen.harness.arch.registry import read_code
from lanegen.harness.arch.x86.bochs import Machine
from lanegen.harness.arch.x86.narrow import MNEMONICS
from lanegen.harness.build import Builder
from lanegen.harness.calls import Buffer, Call
from lanegen.harness.calls import Pointer as Address
from lanegen.harness.check import check_folder
from lanegen.harness.prove.folder import RESULTS, TIMING, prove_folder
from lanegen.harness.prove.memory import Pointer, Region
from lanegen.harness.prove.ring.execute import NarrowExecution, read_cells, write_cells
from lanegen.harness.prove.ring.values import PAIR_SHIFT, Arithmetic, F, G, Number, Unknown

from ..processors import Processor, each_processor

Q = 4591
# A, B, C and the shuffle D are vector registers of each width, and M is memory.
FORMS = {
    ("xyz", "A,B,C M,B,C"): "vpaddw vpsubw vpaddd vpsubd vpmullw vpmulhw vpmulhrsw vpmaddwd "
    "vpunpcklwd vpunpckhwd vpunpcklqdq vpunpckhqdq",
    ("xyz", "D,A,C"): "vpshufb",
    ("xyz", "M,C %xmm0,C"): "vpbroadcastd vpbroadcastq",
    ("xyz", "3(%rdx),C"): "vpmovsxbw",
    ("xy", "M,C A,C A,70(%rdi)"): "vmovdqu",
    ("xyz", "M,C A,C A,70(%rdi)"): "vmovdqu64",
    ("x", "M,C A,70(%rdi)"): "vmovd vmovq",
    ("xy", "A,A,C"): "vpxor",
    ("xyz", "A,A,C"): "vpxorq",
}
FRAME = """vmovdqu64 (%rsi),%zmm0; vmovdqu64 64(%rsi),%zmm1; vmovdqu64 128(%rsi),%zmm2
vmovdqu64 picks(%rip),%zmm4; vmovdqu64 %zmm1,64(%rdi); vmovdqu64 %zmm1,128(%rdi)
{}
vmovdqu64 %zmm2,(%rdi); ret
"""
CONSTANTS = {"q": Q, "inverse": pow(Q, -1, 1 << 16), "seven": 7, "reciprocal": 29235, "round": 16}
# Each takes f in zmm0 and g in zmm1, with this bound, and leaves its result in zmm2.
MONTGOMERY = """vpmaddwd %zmm0,%zmm1,%zmm2; vpaddd %zmm2,%zmm2,%zmm3; vpaddd %zmm3,%zmm2,%zmm2
vpshufb halves(%rip),%zmm2,%zmm2; vpunpcklqdq %zmm2,%zmm2,%zmm3; vpunpckhqdq %zmm2,%zmm2,%zmm2
vpmullw inverse(%rip),%zmm3,%zmm3; vpmulhw q(%rip),%zmm3,%zmm3; vpsubw %zmm3,%zmm2,%zmm2"""
SUBTRACT = "vpmullw q(%rip),%zmm3,%zmm3; vpsubw %zmm3,%zmm0,%zmm2"
ROUGH = f"vpmulhrsw seven(%rip),%zmm0,%zmm3; {SUBTRACT}"
EXACT = f"vpmulhw reciprocal(%rip),%zmm0,%zmm3; vpmulhrsw round(%rip),%zmm3,%zmm3; {SUBTRACT}"
SWAPS = {"vpadd": "vpsub", "vpsub": "vpadd", "vpmulhw": "vpmulhrsw", "vpmullw": "vpmulhw", "unpckl": "unpckh"}


def tables():
    rng = Random(0)
    tables = {name: [value] * 32 for name, value in CONSTANTS.items()}
    tables["picks"] = [0x0202 * rng.randrange(8) + 0x0100 + rng.choice((0, 0x3050)) for _ in range(32)]
    tables["halves"] = [0x0202 * lane + 0x0100 for lane in (0, 2, 4, 6, 1, 3, 5, 7)] * 4
    return "".join(f"{name}: .short {','.join(map(str, values))}\n" for name, values in tables.items())


def assembled(bodies, scratch):
    text = "".join(f"f{number}:\n{FRAME.format(body)}" for number, body in enumerate(bodies))
    (scratch / "all.S").write_text(text + tables())
    with ThreadPoolExecutor(1) as pool:
        return Builder(scratch, pool).bare(scratch / "all.S", [])


def on_bochs(machine, symbol, shorts, chars=(0,) * 64):
    buffers = [machine.allocate(192) for _ in range(3)]
    machine.write(buffers[1], struct.pack("<96h", *shorts))
    machine.write(buffers[2], struct.pack("64b", *chars))
    machine.call(symbol, buffers)
    return list(struct.unpack("<96h", machine.read(buffers[0], 192)))


def in_the_prover(code, arithmetic, symbol, cells, chars=()):
    regions = [Region(name, range(192), name == "out") for name in ("out", "shorts", "chars")]
    write_cells(regions[1], 0, cells)
    NarrowExecution(code, arithmetic, 16, {regions[2]: chars}).call(symbol, [Pointer(r, 0) for r in regions])
    return read_cells(regions[0], 0, 96)


@each_processor
def test_each_instruction_agrees_with_the_processor(tmp_path, name):
    lines = [
        f"{mnemonic} {form.translate(str.maketrans({'M': '6(%rsi)', **registers}))}"
        for (widths, forms), mnemonics in FORMS.items()
        for width in widths
        for registers in [{letter: f"%{width}mm{n}" for letter, n in zip("ABCD", "0124", strict=True)}]
        for mnemonic in mnemonics.split()
        for form in forms.split()
    ]
    assert {line.split()[0] for line in lines} == MNEMONICS
    rng, trials, calls = Random(0), [], []
    with Processor(name, tmp_path) as processor:
        # On 256 bits the frame alone would leave gaps in what is compared.
        fill = "".join(f"vmovdqu %ymm1,{at}(%rdi)\n" for at in range(0, 192, 32))
        bodies = [processor.widest(FRAME).format(fill + line) for line in lines]
        code, runner, able = processor.load(bodies, tables())
        for number in able:
            for values in (range(-32768, 32768), (-32768, -32767, -1, 0, 1, 16384, 32767), (-32768,)):
                shorts, chars = rng.choices(values, k=96), rng.choices(range(-128, 128), k=64)
                data = bytes(192), struct.pack("<96h", *shorts), struct.pack("64b", *chars)
                buffers = tuple(Buffer(each, False) for each in data)
                calls.append(Call(f"f{number}", buffers, tuple(map(Address, range(3)))))
                trials.append((number, in_the_prover(code, Arithmetic(Q), f"f{number}", shorts, chars)))
        for (number, found), outcome in zip(trials, runner.run(calls), strict=True):
            assert found == list(struct.unpack("<96h", outcome.buffers[0])), lines[number]


def symbolic(program, bound):
    arithmetic = Arithmetic(Q)
    cells = [arithmetic.input(F if i < 32 else G, i, bound) for i in range(96)]
    return arithmetic, in_the_prover(read_code(program), arithmetic, "f0", cells)[:32]


@pytest.mark.parametrize(
    ("body", "bound", "claim"),
    [(MONTGOMERY, 18_000, 31_958), (ROUGH, 32_767, 2_881), (EXACT, 32_767, Q // 2)],
)
def test_a_reduction_has_on_bochs_the_residue_and_the_bound_that_it_is_given(tmp_path, body, bound, claim):
    program, rng = assembled([body], tmp_path), Random(0)
    arithmetic, results = symbolic(program, bound)
    assert all(isinstance(cell, Number) and cell.bound == claim for cell in results)

    def residue(form, shorts):
        def of(key):
            if key >> PAIR_SHIFT:
                return of(key >> PAIR_SHIFT) * of(key % (1 << PAIR_SHIFT))
            atom = arithmetic.atoms[key]
            return shorts[atom.factor] if atom.form is None else atom.factor * residue(atom.form, shorts)

        return sum(c * of(key) for key, c in form.items()) % Q

    largest = 0
    with Machine(program) as machine:
        for values in [range(-bound, bound + 1), (-bound, bound)] * 40:
            shorts = rng.choices(values, k=96)
            actual = on_bochs(machine, "f0", shorts)[:32]
            assert [x % Q for x in actual] == [residue(cell.form, shorts) for cell in results]
            largest = max(largest, *map(abs, actual))
    assert 0.85 * claim < largest <= claim


@pytest.mark.parametrize(
    ("body", "bound", "reason"),
    [
        (MONTGOMERY, 19_000, "a sum may overflow 32 bits"),
        (f"vpaddw %zmm0,%zmm0,%zmm0; {MONTGOMERY}", 16_384, "a factor may overflow 16 bits"),
        (f"vpaddw %zmm0,%zmm0,%zmm0; {ROUGH}", 16_384, "a factor may overflow 16 bits"),
        (MONTGOMERY.replace("inverse", "seven"), 100, "overflow"),
        (MONTGOMERY.replace("%zmm0,%zmm1", "%zmm0,%zmm0"), 100, "not of a form in f by a form in g"),
        (ROUGH.replace("q(", "seven("), 100, "unlike things"),
        (ROUGH.replace("%zmm0,%zmm2", "%zmm1,%zmm2"), 100, "unlike things"),
        ("vpaddd %zmm0,%zmm0,%zmm2", 100, "do not belong together"),
    ],
)
def test_what_may_overflow_or_is_no_reduction_becomes_unknown(tmp_path, body, bound, reason):
    _, results = symbolic(assembled([body], tmp_path), bound)
    assert all(isinstance(cell, Unknown) and reason in cell.reason for cell in results)


def edited(folder, parent, target, edit):
    copy = shutil.copytree(folder, parent / "r", dirs_exist_ok=True)
    text = (copy / f"r_{target}.S").read_text()
    changed = edit(text)
    assert changed != text
    (copy / f"r_{target}.S").write_text(changed)
    return copy


def test_a_small_ring_is_proved(small_ring):
    assert [verdict.status for verdict in prove_folder(small_ring, run=False)] == ["proved"] * 12


@pytest.mark.full
def test_the_committed_folder_is_proved(checkout):
    verdicts = prove_folder(checkout / "out" / "sntrup761", targets=["ifma", "avx2"], run=False)
    assert [verdict.status for verdict in verdicts] == ["proved"] * 12


@pytest.mark.full
def test_a_folded_modulus_and_levels_that_reduce_are_proved(ring_spec, generate):
    folder = generate(ring_spec(7681, "x^90 - 5*x^45 + x^2 + 1", "[{ karatsuba = 2, levels = 4 }]"), "--wipe")
    assert [verdict.status for verdict in prove_folder(folder, run=False)] == ["proved"] * 12


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("x^89 - x - 1", "x^89 - x + 1", "has a wrong multiple of f["),
        ("x^89 - x - 1", "x^90 - x - 1", "h[89] is not known"),
        ("x^89 - x - 1", "x^88 - x - 1", "outside g"),
    ],
)
def test_code_for_another_ring_is_not_proved(small_ring, tmp_path, old, new, reason):
    folder = shutil.copytree(small_ring, tmp_path / "r")
    (folder / "spec.toml").write_text((folder / "spec.toml").read_text().replace(old, new))
    (verdict,) = prove_folder(folder, only=["mul_avx2"], claims=[RESULTS], run=False)
    assert verdict.status == "not proved" and (reason in verdict.reason), verdict


@pytest.mark.parametrize(
    ("pattern", "replacement", "claim", "reason"),
    [
        (r"(LG_CONSTANT\(round_\w+, \d+\): .quad).*", r"\1 0,0,0,0", RESULTS, "may be as far from 0 as"),
        (r"(ring_product_avx2\):\n)", r"\1vmovdqu (%rsi),%ymm0; vmovdqu %ymm0,(%rdi)\n", RESULTS, "share"),
        (r"(toeplitz_16_avx2\):\n)", r"\1movzwl (%rdx),%eax; vmovdqu (%rsi,%rax),%ymm0\n", TIMING, "secret"),
        (r"(toeplitz_16_avx2\):\n)", r"\1vmovdqu (%rdx),%ymm0; vmovd %xmm0,%eax\n", TIMING, "not modelled"),
    ],
)
def test_a_planted_fault_is_named(small_ring, tmp_path, pattern, replacement, claim, reason):
    folder = edited(small_ring, tmp_path, "avx2", lambda text: re.sub(pattern, replacement, text))
    (verdict,) = prove_folder(folder, only=["mul_avx2"], claims=[claim], run=False)
    assert verdict.status == "not proved" and reason in verdict.reason, verdict


def mutate(text, rng):
    """A dropped instruction, or a wrong operation, register, offset or bit of a constant."""
    lines = text.splitlines(keepends=True)
    at = rng.choice(
        [i for i, line in enumerate(lines) if re.match(r"\tv(?!zero|movaps)|LG_CONSTANT.*quad", line)]
    )
    line = lines[at]
    variants = [
        ""
        if line[0] == "\t"
        else re.sub(r"0x\w+", lambda m: hex(int(m[0], 16) ^ 1 << rng.randrange(64)), line),
        re.sub("|".join(SWAPS), lambda found: SWAPS[found[0]], line),
        re.sub(r"(?<=mm)\d+", lambda found: str(int(found[0]) ^ 1), line, count=1),
        re.sub(r"(\d*)(?=\(%r[ds])", lambda found: str(int(found[0] or 0) + 2), line, count=1),
    ]
    lines[at] = rng.choice([variant for variant in variants if variant != line])
    return "".join(lines)


@pytest.mark.parametrize("seeds", [range(10), pytest.param(range(10, 110), marks=pytest.mark.full)], ids=len)
def test_a_mutant_that_is_proved_passes_the_check_too(small_ring, tmp_path, monkeypatch, seeds):
    # The proof of results says nothing of wiping.
    monkeypatch.setattr("lanegen.harness.runs.wiping", lambda *_: [])
    survivors = 0
    for seed in seeds:
        target = ("avx2", "ifma")[seed % 2]
        folder = edited(small_ring, tmp_path, target, lambda text, seed=seed: mutate(text, Random(seed)))
        verdicts = prove_folder(folder, targets=[target], claims=[RESULTS], run=False)
        if all(verdict.status == "proved" for verdict in verdicts):
            survivors += 1
            check_folder(folder, targets=[target], effort=4)
    # Blocks of 16 leave half of a 512-bit register idle, and some edits touch only that.
    assert survivors <= len(seeds) // 4
