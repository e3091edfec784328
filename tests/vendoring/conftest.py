"""One small spec, generated plain and with --wipe, and the tools that its users would have."""

import json
import os
import platform
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest

from ..plain import main
from ..targets import DEFAULTS, or_x86

HERE = Path(__file__).parent
ONLY = "fp_mul,wide_mul_mont,many,deep,deep_batch,squares_vartime"
SELFTEST = "int lg_small_selftest(void);\nint main(void) { return !lg_small_selftest(); }\n"


@dataclass(frozen=True)
class Folder:
    path: Path

    def files(self, *patterns: str) -> list[Path]:
        found = [path for pattern in patterns for path in sorted(self.path.glob(pattern))]
        assert found
        return found

    def target(self, name: str) -> dict:
        return json.loads((self.path / "manifest.json").read_text())["targets"][name]

    def copy(self, parent: Path) -> "Folder":
        return Folder(Path(shutil.copytree(self.path, parent / self.path.name)))

    def contract(self, symbol: str, file: str = "small.h") -> str:
        """The comment above a function, on one line."""
        text = (self.path / file).read_text()
        before = text[: text.index(f" {symbol}(" if file.endswith(".h") else f"LG_EXPORT({symbol},")]
        return before[before.rindex("/* ") : before.rindex("*/")].replace("\n *", "")


@pytest.fixture(autouse=True)
def _on_x86_linux() -> None:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        pytest.skip("these tests build and run x86-64 ELF programs")


@pytest.fixture(scope="session")
def generate(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., Folder]:
    def make(*words: str, spec: object = HERE / "small.toml") -> Folder:
        out = tmp_path_factory.mktemp("out")
        assert main(["gen", str(spec), "--out", str(out), "--no-run", *or_x86(words)]) == 0
        return Folder(next(path for path in out.iterdir()))

    return make


@pytest.fixture(scope="session")
def small(generate) -> Folder:
    return generate("--only", ONLY, "--syntax", "nasm")


@pytest.fixture(scope="session")
def wiping(generate) -> Folder:
    return generate("--only", ONLY, "--syntax", "nasm", "--wipe")


@pytest.fixture(scope="session")
def mixed(generate) -> Folder:
    only = "fp_mul,fp_mul_mont,many,deep,squares_vartime"
    return generate("--only", only, "--target", "ifma,avx2,neon,aarch64,rv64", "--syntax", "nasm")


@pytest.fixture(scope="session")
def polynomial(generate) -> Folder:
    return generate(*DEFAULTS, spec="poly1305")


@pytest.fixture(scope="session")
def ring(generate) -> Folder:
    return generate(*DEFAULTS, spec=HERE / "ring.toml")


@pytest.fixture(params=["small", "wiping"])
def either(request: pytest.FixtureRequest) -> Folder:
    return request.getfixturevalue(request.param)


@pytest.fixture(params=sorted(path.parent.name for path in HERE.parents[1].glob("out/*/manifest.json")))
def shipped(request: pytest.FixtureRequest, checkout: Path) -> Folder:
    return Folder(checkout / "out" / request.param)


@pytest.fixture
def run(tmp_path: Path) -> Callable[..., str]:
    """Runs a command in the test's folder and gives its output. A tool that is absent skips the test."""

    def command(*words: object, status: int = 0, **environment: str) -> str:
        line = [str(word) for word in words]
        if "/" not in line[0] and not shutil.which(line[0]):
            pytest.skip(f"{line[0]} is not installed")
        done = subprocess.run(
            line, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True, timeout=900
        )
        assert done.returncode == status, f"{' '.join(line)}\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
        return done.stdout + done.stderr

    return command


@pytest.fixture
def assemble(run, tmp_path: Path) -> Callable[..., list[Path]]:
    """A folder's assembly as ELF objects, from the `.S` or the `.asm` files."""

    def objects(folder: Folder, suffix: str, *flags: str) -> list[Path]:
        tool = ("nasm", "-Werror", "-f", "elf64") if suffix == ".asm" else ("gcc", "-c")
        made = {source: tmp_path / f"{source.name}.o" for source in folder.files(f"*{suffix}")}
        for source, output in made.items():
            run(*tool, *flags, source, "-o", output)
        return list(made.values())

    return objects


@pytest.fixture(scope="session")
def portable(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., Path]:
    """A folder's C file as an object, compiled once for each set of flags."""
    made: dict[tuple[object, ...], Path] = {}

    def compiled(folder: Folder, *flags: str) -> Path:
        if (key := (folder, *flags)) not in made:
            output = tmp_path_factory.mktemp("portable") / "portable.o"
            subprocess.run(["gcc", "-c", "-fPIC", *flags, *folder.files("*.c"), "-o", output], check=True)
            made[key] = output
        return made[key]

    return compiled


@pytest.fixture
def selftest_main(tmp_path: Path) -> Path:
    (tmp_path / "main.c").write_text(SELFTEST)
    return tmp_path / "main.c"


@pytest.fixture(scope="session")
def cpu_flags() -> set[str]:
    return set(Path("/proc/cpuinfo").read_text().split())


@pytest.fixture
def needs_avx2(cpu_flags: set[str]) -> None:
    if "avx2" not in cpu_flags:
        pytest.skip("this CPU lacks AVX2")


@pytest.fixture(scope="session")
def wine_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("wine")
    yield {"WINEPREFIX": str(home), "WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree,mshtml="}
    shutil.rmtree(home, ignore_errors=True)
