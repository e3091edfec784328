"""The Bochs machine on its own, as the benchmark uses it."""

import struct
import subprocess
from pathlib import Path

import pytest

from lanegen.gen.errors import UserError
from lanegen.harness.arch.x86.bochs import Fault, Machine

pytest.importorskip("bochscpu")


def link(folder: Path, body: str, *flags: str) -> Path:
    source, program = folder / "f.s", folder / "f"
    source.write_text(f".intel_syntax noprefix\n.globl f\nf: {body}\n")
    command = ["cc", "-nostdlib", "-Wl,-e,f", *(flags or ["-static", "-no-pie"]), source, "-o", program]
    subprocess.run(command, check=True)
    return program


def test_ifma_runs(tmp_path: Path) -> None:
    body = "vmovdqu64 zmm0, [rdi]; vmovdqa64 zmm1, zmm0; vpmadd52huq zmm1, zmm0, zmm0"
    values = [(1 << 52) - 1 - 12345 * lane for lane in range(8)]
    with Machine(link(tmp_path, body + "; vmovdqu64 [rdi], zmm1; ret")) as machine:
        address = machine.allocate(64)
        machine.write(address, struct.pack("<8Q", *values))
        machine.call("f", [address])
        assert list(struct.unpack("<8Q", machine.read(address, 64))) == [v + (v * v >> 52) for v in values]


def test_the_trace_and_the_jumps_are_exact(tmp_path: Path) -> None:
    with Machine(link(tmp_path, "nop; 1: dec edi; jnz 1b; ret")) as machine:
        result = machine.call("f", [2], trace=True, jumps=True)
        assert [address - machine.symbols["f"] for address in result.trace] == [0, 1, 3, 1, 3, 5]
        assert [address - machine.symbols["f"] for address in result.jumps[:-1]] == [3, 1, 5]


def test_programs_at_one_address_keep_their_own_code(tmp_path: Path) -> None:
    with Machine(link(tmp_path, "mov eax, 1000; ret")) as first:
        for value in range(40):
            with Machine(link(tmp_path, f"mov eax, {value}; ret")) as other:
                assert (other.call("f").value, first.call("f").value) == (value, 1000)


def test_a_machine_survives_faults_and_endless_loops(tmp_path: Path) -> None:
    with Machine(link(tmp_path, "mov rax, [rdi]; 1: test esi, esi; jnz 1b; ret")) as machine:
        address = machine.allocate(8)
        with pytest.raises(Fault, match=r"page fault .* near f\+"):
            machine.call("f", [address - 8, 0])
        with pytest.raises(Fault, match="did not return"):
            machine.call("f", [address, 1], seconds=0.05)
        machine.write(address, b"\x07")
        assert machine.call("f", [address, 0]).value == 7


def test_a_relocatable_program_is_refused(tmp_path: Path) -> None:
    with pytest.raises(UserError, match="-static -no-pie"):
        Machine(link(tmp_path, "ret", "-shared"))
