"""Known answers: how they are read, and who is blamed when one is missed."""

import re
import subprocess
from pathlib import Path

import pytest

from lanegen.gen.errors import UserError
from lanegen.gen.spec.load import load_spec, shipped_specs
from lanegen.harness.answers import check_answers
from lanegen.harness.folds import regrouping

SPEC = """format = 1
constants.b = 7
fields.fp.modulus = 65521

[formulas.side]
inputs = { x = "fp" }
body = "return x^3 + b"

[programs.on_curve]
inputs = { p = "bytes[2 * fp]" }
outputs = { r = "bytes[fp]", ok = "flag" }
exports = { on_curve = "single", on_curve_batch = "batch" }
body = '''
x, y, _ = decode(p, fp, fp)
encode(r, x*y)
return y^2 == x^3 + b
'''

[programs.group]
inputs = { a = "list[bytes[fp]]", n = "public" }
outputs = { r = "fp" }
body = '''
r = 0
for i in range(n):
    x, _ = decode(a[i], fp)
    r += x
'''

[programs.combine]
inputs = { a = "fp", c = "fp" }
outputs = { r = "fp" }
body = "return a + c"

[programs.total]
inputs = { a = "list[bytes[fp]]", k = "bytes[fp]", n = "public" }
outputs = { r = "bytes[fp]" }
exports = { total = "single" }
body = '''
x, _ = decode(k, fp)
encode(r, x * fold(group, combine, a, n, most=3))
'''
"""
X, Y = next((x, y) for x in range(45, 99) for y in range(65521) if (y * y - x**3 - 7) % 65521 == 0)
POINT = f"{X:04x}{Y:04x}"
ANSWERS = f"""
[answers.on_curve."a point"]
p = "{POINT}"
r = "{X * Y % 65521:04x}"
ok = true

[answers.side.two]
x = "0002"
r = "000f"

[answers.total.four]
a = ["0001", "0002", "0003", "0004"]
k = "0002"
r = "0014"

[answers.total.none]
a = []
k = "0002"
r = "0000"
"""


def loaded(tmp_path, text):
    (tmp_path / "s.toml").write_text(text)
    return load_spec(str(tmp_path / "s.toml"))


def generate(lanegen, text, *options, target="c"):
    Path("s.toml").write_text(text)
    return lanegen("gen", "s.toml", "--target", target, *options)


@pytest.mark.parametrize(
    "typed",
    [
        f'"0x{POINT.upper()}"',
        f'"""\n  00:{X:x}\r\n\t{Y:04x}\n"""',
        f'["0x{X:04x}", "0X{Y:04x}"]',
        f'"00\u00a0{X:x} {Y:04x}"',
    ],
)
def test_hex_is_read_as_standards_print_it(tmp_path, typed):
    spec = loaded(tmp_path, SPEC + ANSWERS.replace(f'"{POINT}"', typed))
    assert spec.answers[0].inputs == {"p": bytes.fromhex(POINT)}
    again = loaded(tmp_path, spec.resolved)
    assert (again.answers, again.resolved) == (spec.answers, spec.resolved)


@pytest.mark.parametrize(
    ("right", "wrong", "key", "cause"),
    [
        (f'"{POINT}"', '"002d"', "on_curve.a point.p", "expected 4 bytes, but this has 2"),
        (f'"{POINT}"', '"02d0001"', "on_curve.a point.p", "7 hex digits"),
        (f'"{POINT}"', '"002dOOO1"', "on_curve.a point.p", "'O' is not a hex digit"),
        (f'"{POINT}"', "0x2d0001", "on_curve.a point.p", "hex in quotes"),
        ("ok = true", 'ok = "1"', "on_curve.a point.ok", "true or false"),
        ("ok = true", "", "on_curve.a point.ok", "missing"),
        ("ok = true", "okay = 1", "on_curve.a point", "did you mean 'ok'"),
        ('on_curve."a point"', "on_curve", "on_curve", "a table with a title"),
        ("answers.side.", "answers.sides.", "sides", "did you mean 'side'"),
        ("answers.side.", "answers.combine.", "combine", "buffers, and at most one flag"),
        ('x = "0002"', 'x = "fff1"', "side.two.x", "not below p"),
        ("a = []", 'a = "00"', "total.none.a", "items of 2 bytes"),
    ],
)
def test_a_mistake_in_an_answer_is_named(tmp_path, right, wrong, key, cause):
    with pytest.raises(UserError, match=cause) as caught:
        loaded(tmp_path, SPEC + ANSWERS.replace(right, wrong))
    assert caught.value.key == f"answers.{key}"


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("b = 7", "b = 5", "on_curve.a point: the spec is at fault.* returns 0, not 1"),
        ("return y^2 == x^3 + b", "return False", "returns 0, not 1"),
        ("return x^3 + b", "return x^2 + b", "side.two: the spec is at fault.* gives r = 000b"),
        ('r = "000f"', 'r = "0f00"', "the other byte order"),
        ("return a + c", "return a - c", r"fold\(group, combine\) depends on the grouping"),
    ],
)
def test_a_spec_that_misses_an_answer_is_blamed_and_nothing_is_written(lanegen, right, wrong, cause):
    assert re.search(cause, generate(lanegen, (SPEC + ANSWERS).replace(right, wrong), "--no-run").refusal())
    assert not Path("out").exists()


@pytest.mark.full
def test_code_that_misses_an_answer_is_blamed_and_fails_the_self_test(lanegen):
    report = generate(lanegen, SPEC + ANSWERS).ok().out
    assert "the spec gave 4 known answers" in report and "note:" not in report
    # The code of another curve, with the self-test of this one.
    source, marker = Path("out/s/s.c"), "/* The self-test."
    right = source.read_text()
    generate(lanegen, SPEC.replace("y^2 == x^3 + b", "y^2 == x^3 + 5"), "--no-run", "--out", "other").ok()
    wrong = Path("other/s/s.c").read_text().partition(marker)[0] + marker + right.partition(marker)[2]
    Path("main.c").write_text('#include "out/s/s.h"\nint main(void) { return lg_s_selftest(); }')
    for text, passed in ((right, 1), (wrong, 0)):
        source.write_text(text)
        subprocess.run(["cc", "main.c", source, "-o", "main"], check=True)
        assert subprocess.run(["./main"], check=False).returncode == passed
    failed = lanegen("check", "out/s")
    assert failed.status == 1 and "the known answer 'a point'" in failed.err
    assert "the code is at fault" in failed.err


@pytest.mark.parametrize("command", ["check", "prove"])
def test_a_folder_is_held_to_its_answers(lanegen, command):
    generate(lanegen, SPEC + ANSWERS, "--no-run", "--only", "total", target="avx2").ok()
    spec = Path("out/s/spec.toml")
    spec.write_text(spec.read_text().replace('"0014"', '"0015"'))
    assert "answers.total.four: the spec is at fault" in lanegen(command, "out/s").refusal()


@pytest.mark.full
def test_a_flag_that_never_varied_is_noted_unless_it_is_plainly_true(lanegen):
    refusing = SPEC.replace("y^2 == x^3 + b", "x == 1 and x == 2")
    assert (
        "note: on_curve returned 0 in every case"
        in generate(lanegen, refusing, "--only", "on_curve,on_curve_batch").ok().out
    )
    assert (
        "note:"
        not in generate(lanegen, SPEC.replace("y^2 == x^3 + b", "True"), "--only", "on_curve").ok().out
    )


def test_a_fold_whose_grouping_matters_is_blamed(lanegen):
    failed = generate(lanegen, SPEC.replace("r = 0\n", "r = 1\n"), "--only", "total", target="avx2")
    assert failed.status == 1
    assert "the spec is at fault: the result of fold(group, combine) depends on the grouping" in failed.err


def test_a_fold_is_told_apart_by_the_promise_that_it_breaks(tmp_path):
    inputs = [bytes(range(8)), b"\0\1", 4]
    assert regrouping(loaded(tmp_path, SPEC), "total", inputs) is None
    assert "zero bytes" in regrouping(loaded(tmp_path, SPEC.replace("r += x", "r += x + 1")), "total", inputs)
    last = SPEC.replace("r += x", "r = x").replace("return a + c", "return c")
    assert "the order" in regrouping(loaded(tmp_path, last), "total", inputs)


@pytest.mark.parametrize("name", shipped_specs())
@pytest.mark.full
def test_every_shipped_program_has_known_answers_and_gives_them(name):
    spec = load_spec(name)
    assert check_answers(spec) == sum(answer.kind != "procedure" for answer in spec.answers) > 0
    public = {program.name for program in spec.programs.values() if set(program.exports) - spec.internal}
    assert public <= {answer.name for answer in spec.answers}
