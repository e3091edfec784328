"""Each limit that the manual states, at its edge: the most is taken, and one more is refused."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest

from lanegen.gen.errors import UserError
from lanegen.gen.spec.load import load_spec

SMALL = "2^31 - 1"
# The least prime of 4,096 bits, and of 4,097.
WIDE = {4096: "2^4095 + 579", 4097: "2^4096 + 1761"}


def spec(text="", prime=SMALL):
    return f'format = 1\nfields.fp.modulus = "{prime}"\n{text}\n'


def each(count, pattern, between=", "):
    return between.join(pattern.format(i=i, next=i + 1) for i in range(count))


def formula(body, inputs='a = "fp"', name="f", keys='arrays = ["plain"]'):
    return f'[formulas.{name}]\ninputs = {{ {inputs} }}\n{keys}\nbody = """\n{body}\n"""\n'


def callee(name, body, inputs='a = "fp"'):
    return formula(body, inputs, name, "layouts = []")


def program(body, inputs='a = "bytes[fp]"', outputs='r = "bytes[fp]"', name="f", exports='f = "single"'):
    keys = f"inputs = {{ {inputs} }}\noutputs = {{ {outputs} }}\nexports = {{ {exports} }}"
    return f'[programs.{name}]\n{keys}\nbody = """\n{body}\n"""\n'


def helper(name, body, inputs='x = "fp"', outputs='y = "fp"'):
    return program(body, inputs, outputs, name, "")


def on_x(body, more="", exports='f = "single"'):
    """A program that changes the element x, and may use the secret integer k."""
    text = f"x, _ = decode(a, fp)\nk = wrap(decode_integer(a), uint[32])\n_ = k\n{body}\nencode(r, x)"
    return spec(program(text, exports=exports) + more)


def wide_formula(inputs, outputs):
    results = ", ".join(f"a{i % inputs} * a{(i + 1) % inputs} + {i}" for i in range(outputs))
    first = f"a0 = {each(inputs, 'a{i}', ' + ')}"
    keys = 'layouts = ["auto"]\narrays = ["plain"]'
    return spec(formula(f"{first}\nreturn {results}", each(inputs, 'a{i} = "fp"'), keys=keys))


def wide_program(inputs, outputs):
    lines = ["x = fp(1)", each(inputs, "y, _ = decode(a{i}, fp)\nx = x * y", "\n")]
    lines.append(each(outputs, "x = x^2\nencode(r{i}, x)", "\n"))
    buffers = each(inputs, 'a{i} = "bytes[fp]"'), each(outputs, 'r{i} = "bytes[fp]"')
    return spec(program("\n".join(lines), *buffers, exports='f = "single", f_batch = "batch"'))


def files(count):
    """With the spec itself and the library fp."""
    for i in range(count - 2):
        Path(f"lib{i}.toml").write_text(f"format = 1\nconstants.c{i} = {i}")
    return spec(f"use = {[f'lib{i}.toml' for i in range(count - 2)]}\n" + formula("a + 1"))


def padded(size):
    text = spec(formula("a + 1")) + "#"
    return text + "x" * (size - len(text))


def squarings(operations):
    """Each statement's copy counts as one."""
    lines, rest = divmod(operations - 3, 1000)
    return "a = a^(2^999)\n" * lines + f"return a^(2^{rest + 2})"


def exported(operations):
    unused = "".join(
        f"formulas.{name} = {{ layouts = [], arrays = [] }}\n" for name in load_spec("7").formulas
    )
    most = "".join(formula(squarings(99_000), name=f"g{i}") for i in range(10))
    return spec(unused + most + formula(squarings(operations - 990_000)))


def blocks(depth):
    return "".join(" " * i + "for _ in range(1):\n" for i in range(depth)) + " " * depth + "x = y"


def fold(most):
    body = "y = fp(0)\nfor i in range(n):\n    x, _ = decode(a[i], fp)\n    y = y + x"
    lists = 'a = "list[bytes[fp]]", n = "public"'
    helpers = helper("group", body, lists) + helper("both", "return x + z", 'x = "fp", z = "fp"')
    return spec(program(f"encode(r, fold(group, both, a, n, most={most}))", lists) + helpers)


def precomputed(count):
    width = 17 if count % 8 else 8
    parts = f"fields.many = {{ over = 'fp', parts = {[f'P{i}' for i in range(width)]} }}\n"
    body = f"v = fp(2)\nfor i in range({count // width}):\n    y[i] = many({each(width, 'v')})\n    v = v + 1"
    table = helper("table", body, "", f'y = "many[{count // width}]"')
    return on_x("x = x * precompute(table())[240].P7", table).replace("[programs", parts + "[programs", 1)


def ring(modulus, keys="steps = [{ karatsuba = 2, levels = 4 }]", q=4591):
    return spec(f'[ring]\nmodulus = "{modulus}"\n{keys}', q)


def polynomial(prime="2^130 - 5", block=16, key=32, tag=16, padding=1):
    keys = f"block_bytes = {block}\npadding = {padding}\nkey_bytes = {key}\ntag_bytes = {tag}"
    return spec(f"[polynomial]\n{keys}\npoint = {{ at = {key - 8}, bytes = 8 }}", prime)


def extension(count=1, meaning="a*b + c", latency=3, name="rv64-mine"):
    codes = (
        f"opcode = {(0x0B, 0x2B)[i // 32]}, funct3 = {i % 8}, funct2 = {i // 8 % 4}" for i in range(count)
    )
    rest = f'latency = {latency}, meaning = "{meaning}"'
    return f"[extensions.{name}]\n" + "".join(
        f"op{i} = {{ {code}, {rest} }}\n" for i, code in enumerate(codes)
    )


@dataclass(frozen=True)
class Limit:
    """`text(edge)` is within it and `text(past)` is not. `only` names the functions to generate and run."""

    text: Callable[[int], str]
    edge: int
    cause: str
    only: str = "f"
    past: int | None = None
    targets: str = "avx2"


LIMITS = {
    "prime": Limit(lambda n: spec(formula("a + a"), WIDE[n]), 4096, "4,096"),
    "integer": Limit(lambda n: spec(formula(f"a * (1 << {n - 1})")), 65536, "too large"),
    "bytes": Limit(padded, 512 * 1024, "512 KiB"),
    "files": Limit(files, 64, "64 files"),
    "dotted parts": Limit(
        lambda n: spec(f"# {each(n, 'a', '.')}\n" + formula("a + 1")), 64, "64 parts", past=66
    ),
    "name": Limit(
        lambda n: spec(formula(f"{'v' * n} + 1", f'{"v" * n} = "fp"', "f" * n)), 48, "48", "f" * 48
    ),
    "columns": Limit(
        lambda n: spec(f"for_each.NN = {[f'c{i}' for i in range(n)]}\n" + formula("a + 1", name="f_NN")),
        8,
        "8",
        "f_c7",
    ),
    "fields": Limit(
        lambda n: spec(
            each(n - 1, "fields.f{i} = {{ over = 'fp', modulus = 'u{i}^2 + 1' }}\n", "")
            + formula("a*a", 'a = "f30"')
        ),
        32,
        "32",
    ),
    "degree": Limit(
        lambda n: spec(
            f"fields.big = {{ over = 'fp', modulus = 'u^{n} - 3' }}\n" + formula("a*u", 'a = "big"'), 65537
        ),
        64,
        "64",
    ),
    "formulas": Limit(
        lambda n: spec(
            "".join(callee(f"g{i}", "a") for i in range(n - len(load_spec("7").formulas) - 1))
            + formula("a + 1")
        ),
        1000,
        "1,000 formulas",
    ),
    "inputs": Limit(lambda n: wide_formula(n, 1), 64, "64"),
    "outputs": Limit(lambda n: wide_formula(1, n), 64, "64"),
    "inputs with outputs": Limit(lambda n: wide_formula(n, n), 64, "64", targets="avx2,ifma,rv64"),
    "statements": Limit(
        lambda n: spec(formula("b = a\n" * (n - 1) + "return b + 1")), 10_000, "10,000 statements"
    ),
    "terms": Limit(lambda n: spec(formula(each(n, "a", " + "))), 1000, "1,000 terms"),
    "nesting": Limit(lambda n: spec(formula(each(n, "a", " * "))), 100, "100 deep"),
    "calls": Limit(
        lambda n: spec(
            callee("g0", "a*a")
            + "".join(callee(f"g{i + 1}", f"g{i}(a)") for i in range(n - 1))
            + formula(f"g{n - 1}(a)")
        ),
        32,
        "32 deep",
    ),
    "programs": Limit(
        lambda n: on_x("", "".join(helper(f"g{i}", "return x") for i in range(n - 1))), 256, "256"
    ),
    "program inputs": Limit(lambda n: wide_program(n, 1), 32, "32"),
    "program outputs": Limit(lambda n: wide_program(1, n), 32, "32"),
    "program inputs with outputs": Limit(
        lambda n: wide_program(n, n), 32, "32", "f,f_batch", targets="avx2,ifma,rv64"
    ),
    "program statements": Limit(
        lambda n: spec(program("x, _ = decode(a, fp)\n" + "x = x + 1\n" * (n - 2) + "encode(r, x)")),
        5000,
        "5,?000",
    ),
    "program nesting": Limit(lambda n: on_x("x = " + "-" * (n - 1) + "x"), 64, "64 deep"),
    "program calls": Limit(
        lambda n: on_x(
            f"x = g{n - 2}(x)",
            helper("g0", "return x^2")
            + "".join(helper(f"g{i + 1}", f"return g{i}(x)") for i in range(n - 2)),
        ),
        64,
        "64 deep",
    ),
    "program blocks": Limit(lambda n: on_x("y = x^2\n" + blocks(n - 1)), 64, "64 deep"),
    "array": Limit(
        lambda n: on_x(
            f"t: fp[{n}]\nfor i in range({n}):\n    t[i] = x\n    x = x + 1\nx = lookup(t, k >> 22)"
        ),
        1024,
        "1,024",
    ),
    "table": Limit(
        lambda n: on_x(f"for d in digits(2^{n} - 5):\n    if d == 0:\n        x = x^2"), 16384, "16,?384"
    ),
    "buffer": Limit(
        lambda n: spec(
            program(
                f"x, _ = decode(a, fp, at={n - 4})\nencode(r, x)",
                f'a = "bytes[{n}]"',
                exports='f = "single", f_batch = "batch"',
            )
        ),
        65536,
        "65,536",
        "f,f_batch",
    ),
    "secret integer": Limit(
        lambda n: spec(
            program(
                f"encode_integer(r, wrap(decode_integer(a) >> 8, uint[{n}]) >> 8)",
                'a = "bytes[512]"',
                'r = "bytes[512]"',
            )
        ),
        4096,
        "4,096",
    ),
    "lookup": Limit(
        lambda n: on_x(f"t: fp[2]\nt[0], t[1] = x, x^2\nx = lookup(t, wrap(k, int[{n}]))"), 16, "16 bits"
    ),
    "window": Limit(
        lambda n: on_x(f"for d in windows({n}, k):\n    x = select(d < 7, x^2, x + 1)"), 12, "12"
    ),
    "revealed integer": Limit(
        lambda n: on_x(f"if reveal(wrap(k, uint[{n}])) < 2^27:\n    x = x^2", exports='f_vartime = "single"'),
        28,
        "28 bits",
        "f_vartime",
    ),
    "sliding window": Limit(
        lambda n: on_x(
            f"for d in sliding({n}, k):\n    if d > 64:\n        x = x^2", exports='f_vartime = "single"'
        ),
        8,
        "8",
        "f_vartime",
    ),
    "exponent": Limit(lambda n: on_x(f"x = x^(2^{n} - 3^999)"), 16384, "16,384 bits"),
    "runs of ones": Limit(lambda n: on_x(f"x = x + fp(4*k & {4**n // 3} & 2^32 - 1)"), 16, "16 runs"),
    "precomputed": Limit(precomputed, 4096, "4,096"),
    "split": Limit(
        lambda n: on_x(f"{each(n, 'k{i}')} = split(k, 2^31 - 1, 16807, {n})\nx = select(k7 < k0, x, 0)"),
        8,
        "8 parts",
    ),
    "most": Limit(fold, 64, "64"),
    "ring prime": Limit(
        lambda q: ring("x^64 - x - 1", "steps = [{ karatsuba = 2, levels = 2 }]", q),
        16381,
        "2.14|16,?384",
        "mul",
        16411,
    ),
    "least degree": Limit(lambda n: ring(f"x^{n} + 1", "steps = []"), 64, "64", "mul", 63),
    "ring degree": Limit(lambda n: ring(f"x^{n} + 1"), 2048, "2,?048", "mul"),
    "padded": Limit(
        lambda n: ring("x^2048 + 1", f"steps = [{{ toom = 12 }}, {{ karatsuba = 2 }}]\npadded = {n}"),
        2304,
        "2,?304",
        "mul",
        2352,
    ),
    "ring terms": Limit(
        lambda n: ring(f"x^64 + {each(n, 'x^(32 - {i})', ' + ')}", "steps = []"), 8, "8", "mul"
    ),
    "highest term": Limit(lambda n: ring(f"x^64 + x^{n} + 1", "steps = []"), 32, "half", "mul"),
    "levels": Limit(
        lambda n: ring("x^2048 + 1", f"steps = [{{ karatsuba = 2, levels = {n} }}]"), 10, "10", "mul"
    ),
    "block": Limit(lambda n: ring(f"x^{n} + 1", "steps = []"), 128, "128", "mul", 130),
    "block's sums": Limit(
        lambda n: ring(f"x^{2 * n} + 1", "steps = [{ karatsuba = 2 }]", 12289), 46, "46", "mul", 48
    ),
    "toom": Limit(lambda n: ring("x^96 + 1", f"steps = [{{ toom = {n} }}]"), 12, "12", "mul"),
    "karatsuba": Limit(lambda n: ring("x^96 + 1", f"steps = [{{ karatsuba = {n} }}]"), 6, "6", "mul"),
    "key": Limit(lambda n: polynomial(key=n), 256, "256", "mac"),
    "tag": Limit(lambda n: polynomial(tag=n), 16, "16", "mac"),
    "least tag": Limit(lambda n: polynomial(tag=n), 4, "4", "mac", 3),
    "padding": Limit(lambda n: polynomial(block=15, padding=n), 255, "255", "mac"),
    "hash prime": Limit(
        lambda k: polynomial(f"2^{k} - {189 if k == 256 else 93}", 31, tag=32), 256, "256", "mac"
    ),
    "least hash prime": Limit(
        lambda k: polynomial(f"2^{k} - {49 if k == 65 else 59}", 7, tag=8), 65, "65", "mac", 64
    ),
    "hash prime's c": Limit(lambda c: polynomial(f"2^130 - {c}"), 4294967237, "2.32", "mac", 4294967373),
    "instructions": Limit(lambda n: spec(extension(n)), 32, "32", "fp_mul", targets="rv64-mine"),
    "extensions": Limit(
        lambda n: spec("".join(extension(name=f"rv64-x{i}") for i in range(n))),
        6,
        "extensions",
        "fp_mul",
        targets="rv64-x5",
    ),
    "latency": Limit(lambda n: spec(extension(latency=n)), 64, "64", "fp_mul", targets="rv64-mine"),
    "shift": Limit(
        lambda n: spec(extension(meaning=f"(a*b >> {n}) + c")), 128, "128", "fp_mul", targets="rv64-mine"
    ),
    "meaning": Limit(
        lambda n: spec(extension(meaning=each(n, "a", " + "))), 32, "64", "fp_mul", targets="rv64-mine"
    ),
}

# These bound the work of reading a spec. Where the spec's other parts count too, the edge is approached.
COSTS = {
    "operators": Limit(
        lambda n: spec("".join(callee(f"g{i}", each(1000, "a", "+")) for i in range(n))),
        100,
        "100,000 operators",
    ),
    "body": Limit(lambda n: spec(formula(squarings(n))), 100_000, "100,000"),
    "equals": Limit(
        lambda n: spec(formula("a", keys=f'equals = "{"a^(2^1000) + " * 998}a^(2^{n - 999_000})"')),
        1_000_000,
        "1,000,000",
    ),
    "exported": Limit(exported, 1_000_000, "1,000,000"),
    "steps": Limit(
        lambda n: on_x(f"for _ in range({n // 2}):\n    x = x^2"), 299_980, "300,000", past=300_000
    ),
    "executed": Limit(
        lambda n: on_x(
            f"for _ in range({n // 1000}):\n    x = g(x)",
            helper("g", "y = x\nfor _ in range(498):\n    y = y^2"),
        ),
        9_990_000,
        "10,000,000",
        past=10_011_000,
    ),
    "constants": Limit(
        lambda n: spec(each(n, 'constants.c{i} = "(2^32000 + {i}) * 2^32000"\n', "")),
        100,
        "too long",
        past=600,
    ),
}


def written(text):
    Path("edge.toml").write_text(text)
    return "edge.toml"


@pytest.mark.full
@pytest.mark.parametrize("limit", (LIMITS | COSTS).values(), ids=LIMITS | COSTS)
def test_the_edge_loads_and_one_more_is_refused(lanegen, limit):
    loaded = load_spec(written(limit.text(limit.edge)), targets=limit.targets.split(","))
    assert load_spec(written(loaded.resolved)).formulas.keys() == loaded.formulas.keys()
    with pytest.raises(UserError) as caught:
        load_spec(written(limit.text(limit.past or limit.edge + 1)), targets=limit.targets.split(","))
    assert caught.value.file and re.search(limit.cause, caught.value.cause), caught.value


@pytest.mark.full
@pytest.mark.parametrize("limit", LIMITS.values(), ids=LIMITS)
def test_the_edge_is_generated_and_runs_right(lanegen, limit):
    words = ("--target", limit.targets, "--only", limit.only)
    assert "passed" in lanegen("gen", written(limit.text(limit.edge)), *words).ok().out


def test_too_much_stack_is_refused_by_the_functions_name(lanegen):
    filled = "t{i}: fp[1024]\nfor i in range(1024):\n    x = x^2\n    t{i}[i] = x\n"
    body = f"x, _ = decode(a, fp)\n{each(16, filled, '')}x = {each(16, 't{i}[5]', ' + ')}\nencode(r, x)"
    text = spec(program(body, exports='f = "batch"'), "2^255 - 19")
    outcome = lanegen("gen", written(text), "--target", "avx2", "--only", "f")
    assert outcome.status and not Path("out").exists()
    assert re.search(r"edge.toml: lg_edge_f_avx2: needs [\d,]+ bytes of stack", outcome.err), outcome.err


def test_a_function_with_more_than_64_arguments_is_checked(lanegen):
    text = spec(formula("a, " * 63 + "a"))
    assert "passed" in lanegen("gen", written(text), "--target", "c", "--only", "f").ok().out
