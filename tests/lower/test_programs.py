"""Lowered programs do what the program interpreter does, in both storages and in portable C."""

import random

import pytest
from sympy import prevprime

from lanegen.gen.errors import UserError
from lanegen.gen.limb.interpret import Interpreter
from lanegen.gen.lower.programs.lifetimes import local_buffers
from lanegen.gen.pipeline import generate
from lanegen.gen.request import Options
from lanegen.gen.target import TARGETS

from .formulas import load, random_prime, sampled, save_as_vendored
from .oracle import lower, recorded
from .programs import check_export, program, program_text, random_item, random_program

PRIME = 2**61 - 1
BOTH = ["single", "batch"]
FOLD = [
    program(
        "group",
        "a:list[bytes[fp]] b:list[bytes[2*fp]] n:public",
        "s:fp2 ok:flag t:fp",
        "s, ok, t = fp2(0, 0), True, fp(1)\nfor i in range(n):\n    x, good = decode(a[i], fp)\n"
        "    y, _ = decode(b[i], fp2)\n    s, ok, t = s + x*y, ok and good, t*(x + 1)",
    ),
    program(
        "combine", "s:fp2 f:flag t:fp x:fp2 g:flag y:fp", "c:fp2 ok:flag d:fp", "return s + x, f and g, t*y"
    ),
    program(
        "main",
        "a:list[bytes[fp]] b:list[bytes[2*fp]] n:public",
        "r:bytes[3*fp] ok:flag",
        "s, ok, t = fold(group, combine, a, b, n, most=2)\nencode(r, s, t)",
        ["single"],
    ),
]
POWER = """\
x, ok = decode(a, fp)
table: fp[5]
table[0] = 1
for i in range(4):
    table[i + 1] = table[i] * x
up, down = fp(1), fp(1)
for d in windows(3, decode_integer(k)):
    for _ in range(3):
        up, down = up^2, down^2
    t = lookup(table, d)
    up, down = up * select(d < 0, 1, t), down * select(d < 0, t, 1)
encode(r, select(ok and up != down, up / down, 0))"""
POWER_PROGRAM = program("main", "a:bytes[fp] k:bytes[1]", "r:bytes[fp] ok:flag", POWER, BOTH)
# Enough of each to overflow the registers that hold arguments and counters.
MANY = [
    program(
        "rotate",
        " ".join([*(f"a{i}:fp" for i in range(12)), *(f"n{i}:public" for i in range(8))]),
        " ".join(f"r{i}:fp" for i in range(12)),
        "\n".join(
            f"r{i} = a{(i + 1) % 12}\nif n{i % 8} < -1:\n    r{i} = times(r{i}, a{i})" for i in range(12)
        ),
    ),
    program(
        "main",
        "a:bytes[12*fp]",
        "r:bytes[12*fp]",
        "{0}, _ = decode(a, {1})\nfor d in naf(-23, 3):\n    {0} = rotate({0}, {2})\nencode(r, {0})".format(
            ", ".join(f"x{i}" for i in range(12)),
            ", ".join(["fp"] * 12),
            ", ".join(f"d - {i}" for i in range(8)),
        ),
        BOTH,
    ),
]


def check(text: str, target: str, seed: object = 0, trials: int = 1, **options) -> None:
    """A batch has a whole set of lanes and one more, so it runs both storages."""
    plan, rng = (
        lower(load(text, targets=[target], **options), target, ["main", "main_batch"]),
        random.Random(seed),
    )
    for trial in range(trials):
        check_export(plan, "main", rng, alias=trial % 2 == 0)
        check_export(plan, "main_batch", rng, TARGETS[target].lanes + 1)


@pytest.mark.parametrize("seed", sampled(range(150), 12))
def test_random_programs(seed):
    rng, target = random.Random(seed), list(TARGETS)[seed % len(TARGETS)]
    radix = rng.choice([None, None, 20, 27, 48 if target == "ifma" else 29, 30])
    check(random_program(rng, random_prime(rng)), target, seed, radix=None if target == "aarch64" else radix)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("bits", sampled([2, 65, 8, 9, 25, 50, 53, 56, 63, 64, 102, 128, 130, 255, 384], 2))
def test_encodings(bits, target):
    words = -(-bits // 64)
    body = (
        "x, good = decode_mont(a, fp2)\ny, fine = decode(b, fp, at=1)\n"
        "encode_mont(r, y, x[0])\nencode(s, x)\nreturn good and not (fine and y == 0)"
    )
    buffers = f"a:words[{2 * words}] b:bytes[fp+1]", f"r:words[{2 * words}] s:bytes[2*fp] ok:flag"
    check(program_text(int(prevprime(1 << bits)), program("main", *buffers, body, BOTH)), target, bits, 3)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("seed", sampled(range(20), 3))
def test_integers(seed, target):
    rng = random.Random(seed)
    first, second = (rng.choice([1, 3, 7, 8, 9, 14, 33]) for _ in range(2))
    width = rng.choice([1, 2, 27, 28, 29, 56, 57, 64, 300])
    factor = rng.choice([-1, 1]) * rng.choice([1, 2**27, 2**28 - 1, 2**56, rng.getrandbits(200)])
    constant = rng.getrandbits(70) - 2**69
    shifts = [rng.randrange(width) for _ in range(3)]
    picks = [f"lookup(t, wrap(z >> {shift}, int[3]))" for shift in shifts]
    body = f"""\
x, y = decode_integer(a, size={first}), decode_integer(a, at={first})
z = wrap(({factor}*(x - y) + {constant} - (y << 29)) >> {rng.choice([0, 1, 28, 61])}, int[{width}])
t: fp[4]
t[0], t[1], t[2], t[3] = 1, 2, 3, 4
encode(r, {", ".join(picks)}, select(x <= y, 5, 6))
return z < 0"""
    text = program("main", f"a:bytes[{first + second}]", "r:bytes[4*fp] ok:flag", body, BOTH)
    check(program_text(251, text), target, seed, 2)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("call", ["mix(x, y)", "swap(x, y)", "pair(x, y)", "both(w, x)"])
def test_of_two_results_for_one_entry_the_last_stays(call, target):
    field = "fp4" if call.startswith("both") else "fp"
    body = f"""\
x, y, w, _ = decode(a, fp, fp, fp4)
t: {field}[2]
t[0], t[1] = 1, 2
for i in range(2):
    t[i], t[1] = {call}
encode(r, t[0], t[1])"""
    text = program_text(
        103,
        '[formulas.both]\ninputs = { a = "fp4", b = "fp" }\nbody = "return a*b, a*a*a"\nlayouts = []',
        program("pair", "a:fp b:fp", "c:fp d:fp", "d = a*b\nc = d + a"),
        program("main", "a:bytes[6*fp]", f"r:bytes[2*{field}]", body, BOTH),
    )
    check(text, target)


def test_a_constant_can_be_discarded():
    body = "x, ok = decode(a, fp)\nx, _ = x*x, 2^40\nencode(r, x)"
    check(program_text(103, program("main", "a:bytes[fp]", "r:bytes[fp]", body, BOTH)), "c")


@pytest.mark.parametrize("target", TARGETS)
def test_folds_of_any_count(target):
    plan, lanes = lower(load(program_text(65521, *FOLD)), target, ["main"]), TARGETS[target].lanes
    for count in sorted({0, 1, 3, lanes, lanes + 3, 3 * lanes + 1}):
        check_export(plan, "main", random.Random(count), count, alias=count == 3)


@pytest.mark.parametrize("target", TARGETS)
def test_a_batch_returns_1_only_if_every_instance_does(target):
    text = program("main", "a:bytes[fp]", "ok:flag", "_, ok = decode(a, fp)", BOTH)
    plan, lanes = lower(load(program_text(103, text)), target, ["main_batch"]), TARGETS[target].lanes
    interpreter, count = Interpreter(lanes, plan.module.functions()), 2 * lanes + 2
    assert interpreter.call("main_batch", bytearray(), 0) == 1
    assert interpreter.call("main_batch", bytearray([102] * count), count) == 1
    for bad in range(count):
        assert interpreter.call("main_batch", bytearray(102 + (i == bad) for i in range(count)), count) == 0


@pytest.mark.parametrize("target", TARGETS)
def test_no_secret_steers_a_branch_or_an_address(target):
    spec, lanes = load(program_text(103, POWER_PROGRAM)), TARGETS[target].lanes
    plan, variables = lower(spec, target, ["main_batch"]), spec.programs["main"].variables

    def trace(seed: int) -> list[object]:
        seen: list[object] = []

        class Tracing(Interpreter):
            def _block(self, here, block):
                seen.append((id(block), *here.scalars.values()))
                super()._block(here, block)

            def _locate(self, pointer, size):
                seen.append(pointer)
                return super()._locate(pointer, size)

        rng, count = random.Random(seed), lanes + 1
        inputs = [bytearray().join(random_item(rng, spec, variables[n]) for _ in range(count)) for n in "ak"]
        inputs = inputs if seed else [bytearray(count), bytearray(count)]
        Tracing(lanes, plan.module.functions()).call("main_batch", bytearray(count), *inputs, count)
        return seen

    assert trace(0) == trace(1)


def test_variables_share_room_only_outside_each_others_loops():
    body = (
        "x, _ = decode(a, fp)\ny = times(x, x)\nfor _ in range(3):\n    z = times(y, y)\n"
        "    y = times(z, z)\nw = times(y, y)\nencode(r, w)"
    )
    main = load(program_text(103, program("main", "a:bytes[fp]", "r:bytes[fp]", body))).programs["main"]
    spans = {name: (x.first, x.last) for name, x in local_buffers(main, lambda _: 32).items()}
    assert [spans[name] for name in "xyzw"] == [(0, 1), (1, 3), (2, 2), (3, 4)]


def test_a_schedule_replays_to_the_same_bytes():
    spec, options = (
        load(program_text(103, POWER_PROGRAM), targets=["avx2"]),
        Options("lg", "", only=("main",)),
    )
    first = generate(spec, options, {}, lambda *_: None)
    assert generate(spec, options, first.schedules, lambda *_: None) == first
    assert "radix" in recorded(lower(spec, "avx2", ["main"])).kernels["programs"].decisions


def test_only_takes_an_export_or_its_program():
    body = "x, _ = decode(a, fp)\nencode(r, x)"
    text = program("main", "a:bytes[fp]", "r:bytes[fp]", body, BOTH)
    renamed = text.replace("programs.main", "programs.echo")
    hidden = program("hidden", "a:fp", "r:fp", "return a")
    assert list(lower(load(program_text(103, text)), "c", ["main"]).module.exports) == ["main"]
    spec = load(program_text(103, renamed, hidden))
    assert list(lower(spec, "c", ["echo"]).module.exports) == ["main", "main_batch"]
    with pytest.raises(UserError, match="--only: there is no function 'hidden'"):
        generate(spec, Options("lg", "", only=("hidden",)), {}, lambda *_: None)


@pytest.mark.parametrize("name", ["divsteps", "program_main_each", "programs"])
def test_an_export_cannot_take_the_name_of_a_subroutine(name):
    spec = load(program_text(103, POWER_PROGRAM.replace("main_batch", name)))
    with pytest.raises(UserError, match=f"programs.main.exports: lanegen uses the name {name} itself"):
        lower(spec, "c", [name])


@pytest.mark.parametrize("case", sampled(["many", "fold", "power", *range(8)], 1))
def test_assembled_programs_pass_the_harness(case, lanegen, tmp_path):
    written = {"many": MANY, "fold": FOLD, "power": [POWER_PROGRAM]}
    rng = random.Random(case)
    text = program_text(PRIME, *written[case]) if case in written else random_program(rng, random_prime(rng))
    save_as_vendored(tmp_path / "my.toml", text)
    only = "main" if case == "fold" else "main,main_batch"
    assert "\nc: " in lanegen("gen", "my.toml", "--target", "avx2", "--only", only).ok().out
