"""A whole module as RV64 routines: select -> sink loads -> spill -> schedule -> assign -> frame."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ...limb.ir import Function
from ...unit.module import Module
from ..common.built import Built
from ..common.code import BUFFERS, CALL, FAR_CALL, Instruction, Routine
from ..common.linkage import Clobbers, callees_first
from ..common.spill import assign, sink_loads, spill
from .alignment import unaligned_scalars
from .code import RISCV, SAVED, SCRATCH, TEMPORARIES
from .frame import JUMP_REACH, Frame
from .rocket import RocketCosts, cycles
from .schedule import schedule
from .select import select

# Registers that spilling leaves to the scheduler. Short straight-line code tries each of the choices.
_SLACK, _SLACKS = 2, (0, 1, 2, 3)
_MAX_SEARCHED = 2500
_FEW_STALLS = 2
_REGISTERS = (*TEMPORARIES, *SAVED)


@dataclass(frozen=True)
class RiscvBuilt(Built):
    code: Mapping[str, Routine]


def build_riscv(module: Module) -> RiscvBuilt:
    functions = module.functions()
    extension = module.spec.extensions.get(module.target.name, ())
    unaligned = unaligned_scalars(functions, module.exports)

    def routine(name: str, callees: Clobbers) -> Routine:
        code, parameters = select(functions[name], unaligned[name], extension)
        return _compiled(functions[name], sink_loads(code), parameters, callees, name in module.exports)

    return linked(module, functions, callees_first(functions, routine))


def linked(module: Module, functions: Mapping[str, Function], routines: Mapping[str, Routine]) -> RiscvBuilt:
    if 4 * sum(i.length for routine in routines.values() for i in routine.instructions) >= JUMP_REACH:
        routines = {name: _with_far_calls(routine) for name, routine in routines.items()}
    return RiscvBuilt(module, functions, RocketCosts(routines), routines)


def _with_far_calls(routine: Routine) -> Routine:
    code = (replace(i, mnemonic=FAR_CALL) if i.mnemonic == CALL else i for i in routine.instructions)
    return replace(routine, instructions=tuple(code))


def _compiled(
    function: Function,
    code: Sequence[Instruction],
    parameters: Mapping[int, str],
    callees: Clobbers,
    exported: bool,
) -> Routine:
    below = frozenset().union(*callees.values())

    def attempt(registers: Sequence[str], slack: int, urgent: bool) -> Routine:
        fitted = spill(RISCV, code, parameters, len(registers) - slack)
        body = assign(schedule(fitted, parameters, len(registers), urgent), parameters, registers)
        changed = {*below, *(i.result for i in body), *(["ra"] if callees else [])}
        saved = [r for r in SAVED if r in changed and (exported or r == "ra")]
        frame = Frame(body, function.frame_bytes, saved)
        if frame.is_far and SCRATCH in registers:
            return attempt([register for register in registers if register != SCRATCH], slack, urgent)
        clobbers = frozenset(r for r in SAVED if r in changed and r not in saved)
        return Routine(function.name, tuple(frame.around(body)), frame.bytes, frame.starts[BUFFERS], clobbers)

    def cost(routine: Routine) -> float:
        return cycles(routine.instructions)

    if len(code) > _MAX_SEARCHED or any(instruction.is_barrier for instruction in code):
        return attempt(_REGISTERS, _SLACK, urgent=False)
    choices = list(_choices(code, parameters, exported))
    best = min((attempt(*choice, urgent=False) for choice in choices), key=cost)
    if cost(best) - sum(instruction.length for instruction in best.instructions) > _FEW_STALLS:
        best = min([best, *(attempt(*choice, urgent=True) for choice in choices)], key=cost)
    return best


def _choices(
    code: Sequence[Instruction], parameters: Collection[int], exported: bool
) -> Iterator[tuple[Sequence[str], int]]:
    """Registers to use, with a slack. Each that must be saved costs two cycles, which spills may beat."""

    def estimate(count: int) -> int:
        return len(spill(RISCV, code, parameters, count - 1)) + 2 * count

    counts = range(len(TEMPORARIES), len(_REGISTERS) + 1, 2)
    best = min(counts, key=estimate) if exported else len(_REGISTERS)
    yield from ((_REGISTERS[:best], slack) for slack in _SLACKS)
    if best < len(_REGISTERS):
        yield from ((_REGISTERS[: best + 2], slack) for slack in _SLACKS[2:])
