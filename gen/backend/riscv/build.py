"""A whole module as RV64 routines: select -> sink loads -> spill -> schedule -> assign -> frame.

Only exported routines preserve the saved registers, for themselves and all that they call. So a kernel of
ten multiplications saves them once.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ...limb.ir import Call, Function, Scalar, walk
from ...unit.module import Module
from ..common.built import Built
from ..common.code import BUFFERS, CALL, FAR_CALL, Instruction, Routine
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
    compiler = _Compiler(module, functions)
    return linked(module, functions, {name: compiler.routine(name) for name in functions})


def linked(module: Module, functions: Mapping[str, Function], routines: Mapping[str, Routine]) -> RiscvBuilt:
    if 4 * sum(i.length for routine in routines.values() for i in routine.instructions) >= JUMP_REACH:
        routines = {name: _with_far_calls(routine) for name, routine in routines.items()}
    return RiscvBuilt(module, functions, RocketCosts(routines), routines)


def _with_far_calls(routine: Routine) -> Routine:
    code = (replace(i, mnemonic=FAR_CALL) if i.mnemonic == CALL else i for i in routine.instructions)
    return replace(routine, instructions=tuple(code))


class _Compiler:
    def __init__(self, module: Module, functions: Mapping[str, Function]) -> None:
        self._functions, self._exports = functions, module.exports
        self._extension = module.spec.extensions.get(module.target.name, ())
        self._unaligned = unaligned_scalars(functions, module.exports)
        self._routines: dict[str, Routine] = {}

    def routine(self, name: str) -> Routine:
        if name not in self._routines:
            self._routines[name] = self._compile(
                self._functions[name], self._unaligned[name], name in self._exports
            )
        return self._routines[name]

    def _compile(self, function: Function, unaligned: Collection[Scalar], exported: bool) -> Routine:
        code, parameters = select(function, unaligned, self._extension)
        code = sink_loads(code)
        callees = {step.function for step in walk(function.body) if isinstance(step, Call)}
        below = frozenset().union(*(self.routine(callee).clobbers for callee in sorted(callees)))

        def attempt(registers: Sequence[str], slack: int, urgent: bool) -> Routine:
            fitted = spill(RISCV, code, parameters, len(registers) - slack)
            body = assign(schedule(fitted, parameters, len(registers), urgent), parameters, registers)
            changed = {*below, *(i.result for i in body), *(["ra"] if callees else [])}
            saved = [r for r in SAVED if r in changed and (exported or r == "ra")]
            frame = Frame(body, function.frame_bytes, saved)
            if frame.is_far and SCRATCH in registers:
                return attempt([register for register in registers if register != SCRATCH], slack, urgent)
            clobbers = frozenset(r for r in SAVED if r in changed and r not in saved)
            return Routine(
                function.name, tuple(frame.around(body)), frame.bytes, frame.starts[BUFFERS], clobbers
            )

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
