"""Runs calls in a subprocess built from driver.c, directly or behind a launcher such as SDE or qemu.

Both of its files are little-endian 64-bit words and raw bytes. A call is the function's number, the
counts of buffers and arguments, `watch`, `skew` and `samples`; then each buffer's size, `at_end` and bytes;
then each argument's buffer, counted from 1 or 0 for none, and its offset or value. An outcome is the
returned value, the stack used and a mask over what must be preserved; then the bytes of each buffer.
"""

import shlex
import signal
import struct
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..gen.errors import UserError, write_file, writing
from .calls import Call, Crash, Outcome, Pointer

_START_SECONDS = 120


@dataclass(frozen=True)
class Launcher:
    command: tuple[str, ...]
    how: str


NATIVE = Launcher((), "natively")


def features(probe: Path, launcher: Launcher) -> frozenset[str]:
    """The architecture and the CPU features that a driver finds behind this launcher."""
    try:
        status, output, errors = _launch(launcher, probe, [], _START_SECONDS)
    except subprocess.TimeoutExpired:
        status, output, errors = 1, "", "it did not finish"
    found = frozenset(output.split())
    if status or "driver" not in found:
        cause = errors.strip().partition("\n")[0] or f"exit status {status}"
        raise UserError("", "", f"cannot run a test program {launcher.how}: {cause}")
    return found


@dataclass(frozen=True)
class DriverRunner:
    """`symbols` lists the program's table of functions. `seconds` limits each call."""

    program: Path
    symbols: tuple[str, ...]
    launcher: Launcher
    seconds: int
    preserved: tuple[str, ...]

    @property
    def how(self) -> str:
        return self.launcher.how

    def run(self, calls: Sequence[Call]) -> list[Outcome]:
        request, reply = self.program.with_suffix(".calls"), self.program.with_suffix(".outcomes")
        # Both files are new each time, and the driver appends: ext4 flushes a file that is truncated.
        for path in (request, reply):
            path.unlink(missing_ok=True)
        with writing(request), request.open("wb") as stream:
            for call in calls:
                stream.writelines(_encode(call, self.symbols.index(call.symbol)))
        write_file(reply, b"")
        arguments = [request.name, reply.name, str(self.seconds)]
        try:
            # The driver times each call itself. This limit is for a launcher that hangs.
            limit = _START_SECONDS + self.seconds * len(calls)
            status, _, errors = _launch(self.launcher, self.program, arguments, limit)
        except subprocess.TimeoutExpired:
            status, errors = -signal.SIGALRM, ""
        outcomes = list(_decode(reply.read_bytes(), calls, self.preserved))
        if status or len(outcomes) < len(calls):
            raise Crash(min(len(outcomes), len(calls) - 1), self._cause(status, errors))
        return outcomes

    def _cause(self, status: int, errors: str) -> str:
        if status == -signal.SIGALRM:
            return f"did not return within {self.seconds} s"
        if status < 0:
            return f"crashed: {signal.strsignal(-status)}"
        return f"ended the program with status {status}. {errors.strip()[:500]}".strip()


def _launch(launcher: Launcher, program: Path, arguments: list[str], seconds: int) -> tuple[int, str, str]:
    command = [*launcher.command, str(program), *arguments]
    try:
        done = subprocess.run(
            command,
            cwd=program.parent,  # Launchers leave logs and core files where they run.
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
            check=False,
        )
    except OSError as error:
        raise UserError("", "", f"cannot run {shlex.quote(command[0])}: {error.strerror}") from None
    return done.returncode, done.stdout, done.stderr


def _encode(call: Call, function: int) -> Iterator[bytes]:
    yield struct.pack(
        "<6Q", function, len(call.buffers), len(call.arguments), call.watch, call.skew, call.samples
    )
    for buffer in call.buffers:
        yield struct.pack("<2Q", len(buffer.data), buffer.at_end)
        yield buffer.data
    for argument in call.arguments:
        pair = (argument.buffer + 1, argument.offset) if isinstance(argument, Pointer) else (0, argument)
        yield struct.pack("<2Q", pair[0], pair[1] % (1 << 64))


def _decode(data: bytes, calls: Sequence[Call], preserved: Sequence[str]) -> Iterator[Outcome]:
    at = 0
    for call in calls:
        if at + 24 + sum(len(buffer.data) for buffer in call.buffers) > len(data):
            return
        value, stack, mask = struct.unpack_from("<3Q", data, at)
        at += 24
        buffers = []
        for buffer in call.buffers:
            buffers.append(data[at : at + len(buffer.data)])
            at += len(buffer.data)
        clobbered = tuple(name for bit, name in enumerate(preserved) if name and mask >> bit & 1)
        yield Outcome(tuple(buffers), value, stack, clobbered)
