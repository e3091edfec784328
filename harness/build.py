"""Assembles and links a folder's code in a scratch directory, as its user would."""

import functools
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from pathlib import Path

from ..gen.errors import UserError, write_file
from ..gen.spec.instruction import CustomInstruction
from .errors import CheckFailure
from .manifest import Target
from .traps import execute_source

# Each tool's usual command, and what to do without it.
_TOOLS = {
    "cc": ("cc", "install gcc or clang, or name a compiler in CC"),
    "nasm": ("nasm", "install nasm"),
    "x86_cc": (
        "x86_64-linux-gnu-gcc",
        "install gcc-x86-64-linux-gnu, or name a compiler for x86-64 Linux in X86_CC",
    ),
    "riscv_cc": (
        "riscv64-linux-gnu-gcc",
        "install gcc-riscv64-linux-gnu and libc6-dev-riscv64-cross, or name a compiler in RISCV_CC",
    ),
}


def find_tool(name: str) -> list[str]:
    """The environment's CC, NASM, X86_CC or RISCV_CC may replace the command and add flags."""
    usual, remedy = _TOOLS[name]
    try:
        command = shlex.split(os.environ.get(name.upper(), "")) or [usual]
    except ValueError as error:
        raise UserError("", name.upper(), str(error).lower()) from None
    path = shutil.which(command[0])
    if path is None:
        raise UserError("", "", f"checking needs {command[0]}: {remedy}")
    return [os.path.abspath(path), *command[1:]]


class Builder:
    """Compiles in the background, so that cases can be made and run in the meantime."""

    def __init__(self, scratch: Path, pool: Executor, compiler: str = "cc") -> None:
        self._scratch, self._pool, self._compiler = scratch, pool, compiler
        self._objects: dict[tuple[Path, tuple[str, ...]], Future[Path]] = {}
        self._others: dict[str, Builder] = {}
        self._links = 0

    def for_target(self, target: Target) -> "Builder":
        return self._cross("riscv_cc") if target.riscv else self

    def for_reading(self, target: Target) -> "Builder":
        """For assembly that need not run here."""
        foreign = os.environ.get("X86_CC") or (platform.system(), platform.machine()) != ("Linux", "x86_64")
        return self._cross("x86_cc") if foreign and not target.riscv else self.for_target(target)

    def _cross(self, compiler: str) -> "Builder":
        if compiler not in self._others:
            self._others[compiler] = Builder(Path(tempfile.mkdtemp(dir=self._scratch)), self._pool, compiler)
        return self._others[compiler]

    @functools.cached_property
    def _cc(self) -> list[str]:
        # qemu would not find a cross compiler's shared libraries.
        flags = ["-static"] if self._compiler == "riscv_cc" else []
        return [*find_tool(self._compiler), *flags]

    def source(self, text: str, suffix: str) -> Path:
        path = self._program().with_suffix(suffix)
        path.write_text(text)
        return path

    def compile(self, source: Path, defines: tuple[str, ...] = ()) -> Future[Path]:
        if (source, defines) not in self._objects:
            if source.suffix == ".asm":
                tool = [*find_tool("nasm"), "-f", "elf64"]
            else:
                tool = [*self._cc, "-O1", "-c"]
            output = self._scratch / f"object{len(self._objects)}.o"
            command = [*tool, *defines, str(source.absolute())]
            self._objects[source, defines] = self._pool.submit(_run, command, output, source.name)
        return self._objects[source, defines]

    def compile_against(self, header: Path, text: str) -> None:
        """Raises CheckFailure unless this C compiles after the header."""
        source = self.source(text, ".c")
        options = ["-std=c11", "-ffreestanding", "-include", str(header.absolute()), "-c", str(source)]
        _run([*self._cc, *options], source.with_suffix(".o"), header.name)

    def driver(self, sources: Sequence[Path], symbols: Sequence[str]) -> Path:
        """A program of driver.c that can call `symbols`, by their numbers."""
        try:
            driver = self.compile(Path(__file__).with_name("driver.c")).result()
        except CheckFailure as failure:
            cause = " ".join(str(failure).splitlines()[1:3])
            raise UserError("", "", f"the C compiler cannot build the test program: {cause}") from None
        program = self._program()
        table = program.with_suffix(".c")
        declarations = "".join(f"void {symbol}(void);\n" for symbol in symbols)
        entries = "".join(f"{symbol}, " for symbol in symbols)
        text = f"{declarations}void (*const lanegen_functions[])(void) = {{{entries}0}};\n"
        write_file(table, text.encode())
        return self._link(sources, [str(driver), str(table)], program)

    def emulation(self, instructions: Sequence[CustomInstruction]) -> list[Path]:
        """Sources that make a program execute these on a core that lacks them."""
        if not instructions:
            return []
        meanings = self._program().with_suffix(".c")
        write_file(meanings, execute_source(instructions).encode())
        return [Path(__file__).with_name("traps.c"), meanings]

    def bare(
        self, source: Path, symbols: Sequence[str], *others: Path, defines: tuple[str, ...] = ()
    ) -> Path:
        """A program with nothing else in it, for Bochs or the prover. It must have all of `symbols`."""
        wanted = [f"-Wl,--require-defined={symbol}" for symbol in symbols]
        objects = [str(self.compile(each, defines).result()) for each in (source, *others)]
        options = ["-static", "-no-pie", "-nostdlib", "-Wl,-e,0", *wanted]
        if source.suffix == ".c":  # A compiler may add calls that only a failure makes, as of a stack guard.
            options.append("-Wl,--unresolved-symbols=ignore-all")
        return _run([*self._cc, *options, *objects], self._program(), source.name)

    def _program(self) -> Path:
        self._links += 1
        return self._scratch / f"program{self._links}"

    def _link(self, sources: Sequence[Path], arguments: Sequence[str], program: Path) -> Path:
        objects = [str(self.compile(source).result()) for source in sources]
        name = sources[0].name if sources else "the test program"
        return _run([*self._cc, *arguments, *objects], program, name)


def _run(command: Sequence[str], output: Path, name: str) -> Path:
    done = subprocess.run(
        [*command, "-o", str(output)],
        cwd=output.parent,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode:
        raise CheckFailure("\n".join([f"{name} does not build:", *done.stderr.splitlines()[:12]]))
    return output
