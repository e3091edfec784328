"""Specs, schedules and folders that users stored with a release still open, whole.

Nothing in `stored/` is ever edited: when one of these fails, the reader needs a migration.
"""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

from lanegen.gen.spec.load import load_spec

from ..lower.formulas import sampled

STORED = Path(__file__).with_name("stored")
# The operations whose decisions were stored.
SCHEDULED = {
    "format-1/formulas": "twisted,fp2_cube,on_curve_cube,fp_inv",
    "format-1/ladder": "exchange,exchange_batch",
    "format-1/hash": "mac",
    "format-1/ring": "mul",
    "format-1/extension": "fp_mul",
}


def label(path):
    return path.relative_to(STORED).as_posix()


def decisions(folder):
    return {
        (file.stem, kernel, key, value)
        for file in folder.glob("schedules/*.toml")
        for kernel, table in tomllib.loads(file.read_text())["kernels"].items()
        for key, value in table.items()
        if key not in ("counts", "fingerprint")
    }


@pytest.mark.full
@pytest.mark.parametrize("spec", sorted(STORED.glob("*/shipped/*.toml")), ids=label)
def test_a_copy_of_a_shipped_spec_loads_with_todays_libraries(spec):
    stored, today = load_spec(str(spec)), load_spec(spec.stem)
    assert stored.prime == today.prime
    assert set(tomllib.loads(spec.read_text()).get("programs", ())) <= set(stored.programs)


@pytest.mark.full
@pytest.mark.parametrize("name", SCHEDULED)
def test_a_stored_schedule_replays_every_decision(lanegen, name):
    stored = STORED / name
    folder = Path(shutil.copytree(stored, f"out/{stored.name}"))
    targets = ",".join(file.stem for file in stored.glob("schedules/*.toml"))
    lanegen("gen", f"{stored}.toml", "--only", SCHEDULED[name], "--target", targets).ok()
    assert set() < decisions(stored) <= decisions(folder)


@pytest.mark.parametrize("stored", sorted(STORED.glob("*/vendored")), ids=label)
def test_a_vendored_folder_regenerates_with_its_options_and_decisions(lanegen, stored):
    folder = Path(shutil.copytree(stored, "vendored"))
    lanegen("gen", "./vendored").ok()
    assert decisions(stored) <= decisions(folder)
    header = (folder / "vendored.h").read_text()
    assert "mine_fp_add_array_avx2(" in header and "ifma" not in header and "--wipe" in header


@pytest.mark.parametrize("stored", sampled(sorted(STORED.glob("manifest-2/*"), reverse=True), 1), ids=label)
def test_a_vendored_folder_with_procedures_regenerates_all_its_files(lanegen, stored):
    folder = Path(shutil.copytree(stored, stored.name))
    report = lanegen("gen", f"./{folder}").ok().out
    assert "procedures: " in report and decisions(stored) <= decisions(folder)
    files = json.loads((stored / "manifest.json").read_text())["files"]
    assert [name for name in files if not (folder / name).is_file()] == []
