"""A manifest that lies about what exists, or what a name means, is refused by check and prove."""

import json
import re
import shutil

import pytest

from ..plain import main

TYPE = "lg_t_fp_4x1_avx2_t"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    out = tmp_path_factory.mktemp("manifest")
    words = [
        "3^40 + 118",
        "--name",
        "t",
        "--target",
        "avx2,ifma",
        "--only",
        "fp_add,fp_sub,fp_mul",
        "--no-run",
    ]
    assert main(["gen", *words, "--out", str(out)]) == 0
    return out / "t"


def entry(targets, name, target="avx2"):
    (found,) = (f for f in targets[target]["functions"] if f["symbol"] == f"lg_t_{name}_{target}")
    return found


def swap_add_and_sub(folder, targets):
    def swapped(text):
        return re.sub("fp_(add|sub)(?=_array_avx2)", lambda m: "fp_sub" if m[1] == "add" else "fp_add", text)

    (folder / "t_avx2.S").write_text(swapped((folder / "t_avx2.S").read_text()))
    targets["avx2"] = json.loads(swapped(json.dumps(targets["avx2"])))


def mont_as_plain(_, targets):
    entry(targets, "fp_mul_mont_array")["form"] = "plain"


def looser_output(_, targets):
    """Under which a product without its reduction would pass."""
    types = targets["avx2"]["types"]
    types["loose"] = types[TYPE] | {
        "limb_bounds": [[-(2**63), 2**63 - 1]],
        "value_bounds": [hex(-(2**200)), hex(2**200)],
    }
    entry(targets, "fp_mul_4x1")["parameters"][0]["type"] = "loose"


def larger_than_the_header(_, targets):
    targets["avx2"]["types"][TYPE]["words"] += 4


def header_of_another_type(folder, _):
    text = (folder / "t.h").read_text()
    (folder / "t.h").write_text(text.replace(f"fp_mul_4x1_avx2({TYPE}", "fp_mul_4x1_avx2(uint64_t"))


def another_source(folder, targets):
    shutil.copy(folder / "t_avx2.S", folder / "right.S")
    targets["avx2"]["source"] = "right.S"


def extra_symbol(folder, _):
    with (folder / "t_avx2.S").open("a") as source:
        source.write(".text; .weak extra; extra: ret\n")


LIES = {
    "swapped in both files": (swap_add_and_sub, "its formula is fp_sub, not fp_add"),
    "left out": (
        lambda _, targets: targets["avx2"]["functions"].remove(entry(targets, "fp_add_array")),
        "t_avx2.S exports lg_t_fp_add_array_avx2, which is not listed",
    ),
    "an empty list": (lambda _, targets: targets["avx2"].update(functions=[]), "t_avx2.S exports"),
    "no target": (lambda _, targets: targets.pop("ifma"), "t_ifma.S is not listed"),
    "another source": (another_source, "source: must be t_avx2.S"),
    "an extra symbol": (extra_symbol, "exports extra"),
    "an unknown name": (
        lambda _, targets: entry(targets, "fp_add_array").update(symbol="lg_t_fp_plus_array_avx2"),
        "the spec gives no function of this name",
    ),
    "mont as plain": (mont_as_plain, "its form is mont, not plain"),
    "a looser output": (looser_output, f"the type of r is {TYPE}"),
    "parameters in another order": (
        lambda _, targets: entry(targets, "fp_sub_array")["parameters"].reverse(),
        "its parameters are: out, in, in, count",
    ),
    "a larger type": (larger_than_the_header, f"disagrees with t.h: .*the size of {TYPE}"),
    "another prototype": (header_of_another_type, "disagrees with t.h: .*the parameters of lg_t_fp_mul_4x1"),
}


def lying(original, tmp_path, lie):
    folder = shutil.copytree(original, tmp_path / "t")
    manifest = json.loads((folder / "manifest.json").read_text())
    lie(folder, manifest["targets"])
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


@pytest.mark.parametrize("name", LIES)
def test_a_lie_is_refused(lanegen, original, tmp_path, name):
    lie, cause = LIES[name]
    folder = lying(original, tmp_path, lie)
    for command in ("check", "prove"):
        assert re.search(cause, lanegen(command, folder, "--target", "avx2").refusal())


def test_a_dispatcher_cannot_be_left_out(lanegen, original, tmp_path):
    def lie(_, targets):
        for target in targets:
            del entry(targets, "fp_add_array", target)["dispatch"]

    folder = lying(original, tmp_path, lie)
    assert "t.c exports lg_t_fp_add_array," in lanegen("check", folder, "--target", "c").refusal()
