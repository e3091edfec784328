"""Assembles and links a folder's code in a scratch directory, as its user would."""

import functools
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from pathlib import Path

from ..gen.errors import UserError, write_file
from .arch.registry import architecture_of
from .errors import CheckFailure
from .manifest import PORTABLE, Target
from .tools import find_tool


class Builder:
    """Compiles in the background, so that cases can be made and run in the meantime."""

    def __init__(self, scratch: Path, pool: Executor, cross_compiler: Sequence[str] | None = None) -> None:
        self._scratch, self._pool, self._cross_compiler = scratch, pool, cross_compiler
        self._objects: dict[tuple[Path, tuple[str, ...]], Future[Path]] = {}
        self._others: dict[tuple[str, ...], Builder] = {}
        self._links = 0

    def for_target(self, target: Target) -> "Builder":
        if target.name == PORTABLE or not (found := architecture_of(target.features).cross_compiler()):
            return self
        if (compiler := tuple(found)) not in self._others:
            self._others[compiler] = Builder(Path(tempfile.mkdtemp(dir=self._scratch)), self._pool, compiler)
        return self._others[compiler]

    @functools.cached_property
    def _cc(self) -> Sequence[str]:
        return self._cross_compiler or find_tool("cc")

    def source(self, text: str, suffix: str) -> Path:
        path = self._program().with_suffix(suffix)
        path.write_text(text)
        return path

    def compile(self, source: Path, defines: tuple[str, ...] = ()) -> Future[Path]:
        if (source, defines) not in self._objects:
            if source.suffix == ".asm":
                tool = [*find_tool("nasm"), "-f", "elf64"]
            else:
                # A cross compiler's C only dispatches and keeps books, which is not worth optimising.
                tool = [*self._cc, "-O0" if self._cross_compiler else "-O1", "-c"]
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
