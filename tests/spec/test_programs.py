"""What programs mean, shown through the interpreter, and the statements that they become."""

import itertools
import json
from random import Random

import pytest

from lanegen.gen.errors import UserError
from lanegen.gen.program import ir
from lanegen.gen.program.digits import binary, naf
from lanegen.gen.program.lattice import splitting
from lanegen.harness.interpret import Interpreter

SWAP = '[formulas.swap]\ninputs = { a = "fp", b = "fp" }\nbody = "return b, a"\n'
LISTS = 'items = "list[bytes[fp]]", n = "public"'


def program(body, inputs='a = "fp", b = "fp"', outputs='r = "fp"', name="main", more=""):
    signature = f"inputs = {{ {inputs} }}\noutputs = {{ {outputs} }}"
    return f"[programs.{name}]\n{signature}\nbody = {json.dumps(body)}\n{more}\n"


TWICE = program("return 2*a", 'a = "fp"', name="twice")
SUMS = program(
    "r = 0\nfor i in range(n):\n    x, _ = decode(items[i], fp)\n    r += x", LISTS, name="group"
) + program("return a + b", name="combine")


def run(spec, *inputs):
    return Interpreter(spec).run("main", *inputs)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return a*b + 1", 36),
        ("return a / b * b", 5),
        ("x, y = a, b\nx, y = y, x\nreturn x - y", 2),
        ("x, y = swap(a, b)\nreturn 10*x + y", 75),
        ("x, _ = swap(*swap(a, b))\nreturn x", 5),
        ("r = a\nr = twice(r)\nr = twice(twice(r)) + r", 50),
        ("r = 1\nfor d in digits(11):\n    r = r^2\n    if d:\n        r = r*a", pow(5, 11, 103)),
        (
            "r = 0\nfor d in naf(-23):\n    r += r\n    if d > 0:\n"
            "        r += 1\n    elif d < 0:\n        r -= 1",
            80,
        ),
        ("x: fp[4]\nx[0] = a\nfor i in range(1, 4):\n    x[i] = x[i - 1] + b\nreturn x[3]", 26),
        ("r = 0\nfor i, d in enumerate(reversed(digits(6))):\n    if i <= d:\n        r += a", 10),
        ("k = 0\nr = 0\nfor _ in range(5):\n    k = 1 - k\n    if k == 1:\n        r += 1", 3),
        ("t = nonzero(digits(0b10110))\nreturn len(t) + 10*t[-1] + gcd(12, 18) + abs(-1)", 40),
        ("return select(a == 5 and not b == 0, a, b)", 5),
        ("return select(a != 5 or b == 0 or False, a, 9)", 9),
        ("x = fp2(a, b) * u\nreturn x[0] + x[1]", 101),
        ("x: fp2 = a\nx = x + u\nreturn (x*x)[1]", 10),
        ("assert p > 100\nif p < 100:\n    r = nonsense\nelse:\n    r = b", 7),
    ],
)
def test_a_program_computes_what_it_says(load, body, expected):
    assert run(load(SWAP + TWICE + program(body)), (5,), (7,)) == ((expected,),)


def test_results_go_straight_to_their_targets_and_temporaries_are_reused(load):
    body = "r = a\nr, x = swap(r, b)\nfor _ in range(2):\n"
    body += "    r = fp_mul(fp_sqr(fp_sqr(r)), x)\n    r = fp_inv(fp_sqr(r))"
    main = load(SWAP + program(body)).programs["main"]
    assert main.body[1] == ir.Compute("swap", (ir.Ref("r"), ir.Ref("x")), (ir.Ref("r"), ir.Ref("b")))
    assert all(isinstance(statement, ir.Compute) for statement in main.body[2].body)
    assert [variable.kind for variable in main.variables.values()].count("element") == 5


def test_a_program_never_writes_to_its_own_input(load):
    _, call, copy = load(TWICE + program("r = a\nr = twice(r)")).programs["main"].body
    assert call.outputs != call.inputs
    assert copy == ir.Copy(ir.Ref("r"), *call.outputs)


def test_inline_arithmetic_is_shared_and_named_for_its_content(load):
    first = load(program("x = a*b + a\nreturn x*a + x")).programs["main"].body
    second = load(program("y = a - b\nreturn y*b + y")).programs["main"].body
    assert first[0].formula == first[1].formula == second[1].formula != second[0].formula


def test_an_operator_on_variables_is_a_call_of_its_formula(load):
    product = (
        '[formulas.times]\noperator = "product"\ninputs = { a = "fp2", b = "fp2" }\nbody = "return a*b"\n'
    )
    spec = load(product + program("return b * a", 'a = "fp2", b = "fp2"', 'r = "fp2"'))
    assert spec.programs["main"].body == (ir.Compute("times", (ir.Ref("r"),), (ir.Ref("b"), ir.Ref("a"))),)


def test_a_branch_that_no_digit_takes_is_dropped(load):
    (_, loop) = (
        load(program("r = a\nfor d in digits(5):\n    if d < 0:\n        r = -r")).programs["main"].body
    )
    assert loop.body == ()


def test_encodings(load):
    body = "x, y, ok = decode(data, fp, fp2, at=1)\n"
    body += "encode_mont(words, y)\nencode(out, x + 1, at=1)\nencode(out, 9)"
    spec = load(
        program(body, 'data = "bytes[1 + 3*fp]"', 'out = "bytes[2]", words = "words[fp2]", ok = "flag"')
    )
    words = b"".join((c * 2**64 % 103).to_bytes(8, "little") for c in (2, 3))
    assert run(spec, bytes([0, 1, 2, 3])) == (bytes([9, 2]), words, True)
    assert run(spec, bytes([0, 1, 2, 106])) == (bytes([9, 2]), words, False)


def test_secret_integers_are_exact_unless_wrapped(load):
    body = "k = decode_integer(data, size=2)\nreturn (3*k - 70000) >> 2, wrap(k << 4, int[8]), k >= 258"
    spec = load(program(body, 'data = "bytes[3]"', 'r = "int[18]", s = "int[8]", big = "flag"'))
    for k in (0, 9, 257, 258, 65535):
        assert run(spec, k.to_bytes(2, "big") + b"?") == (
            (3 * k - 70000) >> 2,
            (16 * k + 128) % 256 - 128,
            k >= 258,
        )


@pytest.mark.parametrize("width", [2, 3, 5])
def test_windows_and_lookup_rebuild_every_scalar(load, width):
    body = f"""
table: fp[17]
table[0] = 0
for i in range(16):
    table[i + 1] = table[i] + 1
r, s = 0, 0
for d, e in windows({width}, k, 3 - 2*k):
    r = 2^{width}*r + select(d < 0, -lookup(table, d), lookup(table, d))
    s = 2^{width}*s + select(e < 0, -lookup(table, e), lookup(table, e))
"""
    interpreter = Interpreter(load(program(body, 'k = "int[8]"', 'r = "fp", s = "fp"')))
    for k in range(-128, 128):
        assert interpreter.run("main", k) == ((k % 103,), ((3 - 2 * k) % 103,))


def test_split_gives_short_parts_of_the_same_scalar(load):
    spec = load(program("return split(k, 1009, 374, 2)", 'k = "uint[12]"', 'a = "int[7]", b = "int[7]"'))
    interpreter = Interpreter(spec)
    for k in range(4096):
        a, b = interpreter.run("main", k)
        assert (a + 374 * b - k) % 1009 == 0


def test_the_bounds_of_a_split_hold():
    rng = Random(0)
    for parts in (2, 3, 4, 8):
        order, eigenvalue = rng.getrandbits(200) | 1, rng.getrandbits(200)
        plan = splitting(order, eigenvalue, parts, 2**256)
        assert max(plan.bounds).bit_length() <= 200 // parts + 3
        for k in (2**256, -(2**256), *(rng.getrandbits(256) for _ in range(200))):
            nearest = [(k * m + 2 ** (plan.shift - 1)) >> plan.shift for m in plan.multipliers]
            rows = list(zip(nearest, plan.basis, strict=True))
            short = [k * (i == 0) - sum(c * row[i] for c, row in rows) for i in range(parts)]
            assert all(abs(part) <= bound for part, bound in zip(short, plan.bounds, strict=True))
            assert (sum(part * eigenvalue**i for i, part in enumerate(short)) - k) % order == 0


def test_digits_add_up():
    for n, width in itertools.product(range(-300, 300), (2, 3, 4)):
        for digits in (binary(n), naf(n, width)):
            assert sum(d << k for k, d in enumerate(reversed(digits))) == n
        assert all(d == 0 or (d % 2 and abs(d) < 2 ** (width - 1)) for d in naf(n, width))
        assert len(naf(n, width)) <= len(binary(n)) + 1
    assert (naf(3), naf(7), naf(-13)) == ((1, 1), (1, 0, 0, -1), (-1, -1, 0, -1))


def test_a_fold_takes_any_number_of_items(load):
    spec = load(SUMS + program("return fold(group, combine, items, n, most=3)", LISTS))
    for n in range(9):
        assert run(spec, bytes(range(1, n + 1)), n) == ((n * (n + 1) // 2,),)


def test_for_each_makes_one_entry_for_each_instance(load):
    each = '[for_each]\nNAME = ["one", "two"]\nFIELD = ["fp", "fp2"]\n'
    spec = load(each + program("return -a", 'a = "FIELD"', 'r = "FIELD"', name="NAME_negate"))
    assert {name: p.variables["r"].field for name, p in spec.programs.items()} == {
        "one_negate": "fp",
        "two_negate": "fp2",
    }


def test_two_files_give_one_library_their_own_placeholders(load, tmp_path):
    generic = program("return -a", 'a = "FIELD"', 'r = "FIELD"', name="NAME_negate")
    each = '[for_each]\nuse = ["generic.toml"]\nNAME = ["{}"]\nFIELD = ["{}"]\n'
    (tmp_path / "generic.toml").write_text(f"format = 1\n{generic}")
    (tmp_path / "other.toml").write_text("format = 1\n" + each.format("one", "fp"))
    spec = load('use = ["other.toml"]\n' + each.format("two", "fp2"))
    fields = {name: p.variables["r"].field for name, p in spec.programs.items()}
    assert fields == {"one_negate": "fp", "two_negate": "fp2"}
    with pytest.raises(UserError, match=r"for_each.use: .*other.toml has a \[for_each\] of its own"):
        load(each.replace("generic", "other").format("two", "fp2"))
    with pytest.raises(UserError, match=r"for_each.use: there is no placeholder"):
        load('[for_each]\nuse = ["generic.toml"]\n')


def test_a_spec_can_change_the_exports_of_a_librarys_program(load, tmp_path):
    text = program("return True", 'a = "bytes[1]"', 'ok = "flag"', more='exports = { yes = "single" }')
    (tmp_path / "library.toml").write_text(f"format = 1\n{text}")
    spec = load('use = ["library.toml"]\n[programs.main]\nexports = { all_yes = "batch" }\n')
    assert spec.programs["main"].exports == {"all_yes": "batch"}
    assert "all_yes" in spec.resolved


def refusal(load, text):
    with pytest.raises(UserError) as caught:
        load(text)
    assert "mine.toml: programs." in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("body", "line", "cause"),
    [
        ("x = a\nr = fp2(a, b)", 2, "`r` holds fp, but this is fp2"),
        ("r = twice(fp2(a, b))", 1, "`a` of `twice` must be fp, but this is fp2"),
        ("r = twice(a, b)", 1, "takes (a), but is given 2"),
        ("r = swap(a, b)", 1, "2 values cannot go to 1"),
        ("r, r = swap(a, b)", 1, "one target takes two values"),
        ("r = twize(a)", 1, "did you mean 'twice'"),
        ("r = a + (b == 0)", 1, "no arithmetic between fp and flag"),
        ("r = r + a", 1, "`r` can be used before it is assigned"),
        ("for i in range(2):\n    if i == 1:\n        x = a\n    r = x", 4, "`x` can be used before"),
        ("x: fp[2]\nx[0] = a\nr = x[1]", 3, "`x[1]` can be used before"),
        ("x: fp[2]\nx[0] = a\nr = lookup(x, k)", 3, "`x[1]` can be used before"),
        ("x: fp[2]\nfor i in range(3):\n    x[i] = a", 3, "the index can be 2, but `x` has 2 entries"),
        ("x: fp[2]\nfor i in range(2):\n    if i > 2:\n        x[2^30] = a", 4, "no array is that long"),
        ("x: fp[2]\nx[-1] = a", 2, "the index can be -1"),
        ("x: fp[2]\nr = x[k]", 2, "an index must be a public integer, but this is a secret uint[8]"),
        ("r = a\nif not a == 0:\n    r = b", 2, "must be a public integer, but this is a secret flag"),
        ("r = a\nif k > 3:\n    r = b", 2, "a secret uint[8]"),
        ("for _ in range(k):\n    r = a", 1, "a loop's bound must be a public integer"),
        ("a = b", 1, "`a` is an input"),
        ("for i in range(2):\n    i = 1", 2, "cannot be assigned"),
        ("j = k\nj = 2*j", 2, "`wrap` drops the top bits"),
        ("j = k*k", 1, "multiplied or shifted by constants"),
        ("j = k << 5000", 1, "at most 4096 bits"),
        ("r = main(a, b, k)", 1, "cannot be recursive: main -> main"),
        ("r = a\nwhile True:\n    r = b", 2, "is not part of the language"),
        ("import os", 1, "is not part of the language"),
        ("r = [a]", 1, "is not part of the language"),
        ("r = 1e3", 1, "is not part of the language"),
        ("r = a\nr = (", 2, "cannot read"),
        ("twice(a)", 1, "the result is not used"),
        ("return a\nr = b", 1, "the last statement"),
        ("assert p == 7", 1, "`p == 7` does not hold"),
        ("x: fp[100000]", 1, "from 1 to 1,024"),
        ("x: fq", 1, "unknown type 'fq'"),
        ("r = 9^9^9^9", 1, "too large"),
        ("r = a" + " + a" * 100, 1, "nested more than 64"),
        ("for _ in range(10^9):\n    r = a", 2, "more than 300,000 steps"),
    ],
)
def test_a_mistake_in_a_body_is_reported_with_its_line(load, body, line, cause):
    message = refusal(load, SWAP + TWICE + program(body, 'a = "fp", b = "fp", k = "uint[8]"'))
    assert f"programs.main.body: line {line}: " in message
    assert cause in message


EXPORTED = 'exports = { op = "single" }'
BYTES = 'data = "bytes[2]"', 'out = "bytes[2]"'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (program("x = a"), "the output `r` is never assigned"),
        (program("encode(out, 1)", *BYTES), "part of the output `out` is never written"),
        (program("encode(out, 1, 2, 3)", *BYTES), "needs 3 bytes, but `out` has 2"),
        (program("encode(data, 1)", *BYTES), "the input `data` cannot be written"),
        (program("x, _ = decode(out, fp)", *BYTES), "the output `out` cannot be read"),
        (
            program("encode(out, 1, 2)\nx, _ = decode(data, fp)", *BYTES, more=EXPORTED),
            "line 2: input is read after",
        ),
        (program("return a", more=EXPORTED), "an exported program takes buffers"),
        (program("return 1", BYTES[0], more=EXPORTED), "gives buffers, and at most one flag"),
        (
            program("encode(out, 1, 2)", *BYTES, more='exports = { fp_mul_array = "single" }'),
            "already exports",
        ),
        (program("encode(out, 1, 2)", *BYTES, more='exports = { op = "many" }'), "unknown mode"),
        (program("encode(out, 1, 2)", *BYTES, more='samples = { data = ["main"] }'), "cannot be recursive"),
        (
            TWICE + program("encode(out, 1, 2)", *BYTES, more='samples = { data = ["twice"] }'),
            "only bytes or words",
        ),
        (
            program("_, ok = decode(items[0], fp)", LISTS, 'ok = "flag"', more=EXPORTED),
            "only a fold may take them",
        ),
        (
            SUMS + program("return group(items, n) == 0", LISTS, 'ok = "flag"', more=EXPORTED),
            "only a fold may take it",
        ),
        (
            SUMS + TWICE + program("return fold(group, twice, items, n, most=2)", LISTS),
            "must take (fp) twice",
        ),
        (
            SUMS.replace("items[i]", "items[i + 1]")
            + program(
                "return fold(group, combine, items, n, most=2) == 0", LISTS, 'ok = "flag"', more=EXPORTED
            ),
            "group.body: line 3: the index can be 1 when `items` has 1 items",
        ),
        (program("return a", name="select"), "already the name of a built-in"),
        (program("return a", more="bodies = 1"), "did you mean 'body'"),
    ],
)
def test_a_mistake_in_an_interface_is_reported(load, text, cause):
    assert cause in refusal(load, text)
