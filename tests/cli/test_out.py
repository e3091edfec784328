"""The committed `out/` is what this checkout generates. `make out` brings it up to date."""

import zlib

import pytest

from lanegen import __version__
from lanegen.gen.digest import digest
from lanegen.gen.spec.load import load_spec, shipped_specs
from lanegen.manifest import Settings, read_manifest
from lanegen.schedules import read_shipped

NAMES = list(shipped_specs())
ADVICE = "out/ is stale: run `make out RESCHEDULE=1`"

# How much committed code the quick tests regenerate, beyond a first spec.
QUICK_BYTES = 4_000_000


def test_out_holds_each_shipped_spec_and_stays_small(checkout):
    files = [path for name in NAMES for path in (checkout / "out" / name).rglob("*") if path.suffix != ".asm"]
    assert all((checkout / "out" / name / "manifest.json").is_file() for name in NAMES), ADVICE
    assert sum(path.stat().st_size for path in files) < 30_000_000


@pytest.mark.parametrize("name", NAMES)
def test_a_folder_matches_its_hashes_its_spec_and_its_schedules(checkout, name):
    folder = checkout / "out" / name
    manifest = read_manifest(folder)
    assert manifest and (manifest.version, manifest.settings) == (__version__, Settings(name)), ADVICE
    assert {file: digest((folder / file).read_bytes()) for file in manifest.files} == manifest.files, ADVICE
    assert (folder / "spec.toml").read_text(encoding="utf-8") == load_spec(name).resolved, ADVICE
    recorded = {target: schedule.kernels for target, schedule in manifest.schedules.items()}
    assert recorded == {target: schedule.kernels for target, schedule in read_shipped(name).items()}, ADVICE


def test_a_sample_regenerates_to_the_same_bytes(checkout, lanegen):
    """The sample moves with the generator's source, so that no spec stays out of it for long."""
    turn = zlib.crc32(b"".join(path.read_bytes() for path in sorted((checkout / "gen").rglob("*.py"))))
    spent = 0
    for index in range(len(NAMES)):
        name = NAMES[(turn + index) % len(NAMES)]
        spent += sum(path.stat().st_size for path in (checkout / "out" / name).glob("*.[cS]"))
        if index == 0 or spent <= QUICK_BYTES:
            outcome = lanegen("gen", name, "--out", checkout / "out", "--check")
            assert outcome.status == 0, f"{outcome.out}{outcome.err}{ADVICE}"


@pytest.mark.full
@pytest.mark.parametrize("name", NAMES)
def test_a_folder_regenerates_from_nothing_and_from_itself(checkout, lanegen, snapshot, name):
    lanegen("gen", name, "--no-run").ok()  # other tests run the committed code
    assert snapshot(f"out/{name}") == snapshot(checkout / "out" / name), ADVICE
    lanegen("gen", f"out/{name}", "--check").ok()
