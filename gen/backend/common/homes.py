"""Keeps the busiest variables in registers of their own, round loops and across calls.

`spill.py` sees only straight code, so a variable would otherwise pass every label through its home in the
frame. Variables that are never alive together share a register, and one that lives across a call takes a
register that the callee leaves alone. Loads and stores of its home become moves, and most of those vanish.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from .code import HOMES, JUMP, LABEL, Instruction, Machine, Register, virtual_sources
from .colouring import colours, interference
from .listing import with_homes_packed, without_dead
from .liveness import Effect, alive_after

# How much more a line counts for each loop that it is in.
_IN_A_LOOP = 8
_NO_EFFECT = Effect()


def promoted(
    machine: Machine,
    code: Sequence[Instruction],
    registers: Sequence[str],
    most: int,
    clobbers: Mapping[str, Collection[str]],
) -> tuple[list[Instruction], set[str]]:
    """The new code, and the `most` or fewer of `registers` that it takes. `clobbers` are each callee's."""
    calls = {name: Effect(writes=tuple(r for r in registers if r in each)) for name, each in clobbers.items()}
    alive = alive_after(list(map(_effect, code)))
    needed = (
        i for i, after in zip(code, alive, strict=True) if not (i.is_store and _home(i)) or _home(i) in after
    )
    kept = without_dead(machine, list(needed))
    effects = [calls[i.name] if i.is_call else _effect(i) for i in kept if i.is_barrier or _home(i)]
    weights = _weights(kept)
    found, _ = colours(interference(effects, alive_after(effects), registers), weights, {}, registers, most)
    moves = [_as_move(machine, i, found[home]) if (home := _home(i)) in found else i for i in kept]
    return with_homes_packed(_coalesced(machine, moves)), {found[home] for home in weights if home in found}


def _home(instruction: Instruction) -> str:
    """The name of the one that it loads or stores, if any."""
    access = instruction.access
    return f"%{access.offset}" if access and access.region == HOMES else ""


def _is_jump(instruction: Instruction) -> bool:
    return (
        instruction.is_barrier
        and bool(instruction.name)
        and instruction.mnemonic != LABEL
        and not instruction.is_call
    )


def _effect(instruction: Instruction) -> Effect:
    if home := _home(instruction):
        return Effect(writes=(home,)) if instruction.is_store else Effect(reads=(home,))
    if _is_jump(instruction):
        return Effect(target=instruction.name, falls=instruction.mnemonic != JUMP)
    return Effect(label=instruction.name) if instruction.mnemonic == LABEL else _NO_EFFECT


def _weights(code: Sequence[Instruction]) -> Counter[str]:
    labels = {i.name: position for position, i in enumerate(code) if i.mnemonic == LABEL}
    loops = [range(labels[i.name], position) for position, i in enumerate(code) if _is_jump(i)]
    weights: Counter[str] = Counter()
    for position, instruction in enumerate(code):
        if home := _home(instruction):
            weights[home] += _IN_A_LOOP ** sum(position in loop for loop in loops)
    return weights


def _as_move(machine: Machine, instruction: Instruction, register: str) -> Instruction:
    result, source = (
        (register, instruction.sources[0]) if instruction.is_store else (instruction.result, register)
    )
    return replace(
        instruction, mnemonic=machine.move, result=result, sources=(source,), immediate=None, access=None
    )


def _coalesced(machine: Machine, code: list[Instruction]) -> list[Instruction]:
    """Gives a virtual register the name of the variable that it is moved from or to, where that is safe."""
    made = {i.result: position for position, i in enumerate(code) if isinstance(i.result, int)}
    last = {source: position for position, i in enumerate(code) for source in virtual_sources(i)}

    def rename(virtual: int, register: str) -> None:
        for at in range(made[virtual], last[virtual] + 1):
            result = register if code[at].result == virtual else code[at].result
            code[at] = code[at].renamed(result, {virtual: register})

    def holds(register: Register, start: int, end: int) -> bool:
        return not any(i.is_barrier or i.result == register for i in code[start + 1 : end])

    moves = [
        position for position, i in enumerate(code) if i.mnemonic == machine.move and len(i.sources) == 1
    ]
    for position in moves:
        match code[position].result, code[position].sources[0]:
            case int(virtual), str(register) if virtual in last and holds(register, position, last[virtual]):
                rename(virtual, register)
    for position in moves:
        match code[position].result, code[position].sources[0]:
            case str(register), int(virtual) if virtual in made:
                start = made[virtual]
                unread = not any(register in i.sources for i in code[start + 1 : position])
                if unread and holds(register, start, position) and holds(register, position, last[virtual]):
                    rename(virtual, register)
    return [i for i in code if i.mnemonic != machine.move or (i.result,) != i.sources]
