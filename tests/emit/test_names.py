"""A spec's text and names, as they reach C and assembly."""

import itertools

from lanegen.gen.backend.common.names import comment_lines, comment_text
from lanegen.gen.emit.contracts import c_names
from lanegen.gen.limb.ir import Function
from lanegen.gen.unit.module import Export, Parameter


def test_no_short_text_can_leave_a_comment():
    for letters in itertools.product("*/?\\\n\ré\0", repeat=5):
        text = comment_text("".join(letters))
        assert text.isascii() and text.isprintable()
        assert not any(danger in text for danger in ("*/", "/*", "??", "\\")), letters


def test_long_text_is_wrapped_and_loses_nothing():
    lines = comment_lines(["50% of a*b " * 40, ""])
    assert max(map(len, lines)) <= 110 and " ".join(lines) == ("50% of a*b " * 40).strip()


def test_parameters_avoid_keywords_macros_and_each_other():
    names = ["r", "r", "x1", "int", "int_", "I", "B0", "n"]
    parameters = (*(Parameter(name, "in") for name in names), Parameter("n", "count"))
    export = Export("array", Function("f", (), 0, ()), parameters, "")
    assert c_names(export) == ["r", "r_1", "x1", "int_", "int__", "I_", "B0_", "n_", "n"]
