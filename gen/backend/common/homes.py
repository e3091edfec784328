"""Keeps the busiest variables in registers of their own, round loops and across calls.

`spill.py` sees only straight code, so a variable would otherwise pass every label through its home in the
frame. Variables that are never alive together share a register, and one that lives across a call takes a
register that the callee leaves alone. Loads and stores of its home become moves, and most of those vanish.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from .code import HOMES, JUMP, LABEL, Access, Instruction, Machine, Register, virtual_sources
from .listing import with_homes_packed, without_dead

# How much more a line counts for each loop that it is in.
_IN_A_LOOP = 8


def promoted(
    machine: Machine,
    code: Sequence[Instruction],
    registers: Sequence[str],
    most: int,
    clobbers: Mapping[str, Collection[str]],
) -> tuple[list[Instruction], set[str]]:
    """The new code, and the `most` or fewer of `registers` that it takes. `clobbers` are each callee's."""
    alive = _alive_after(code)
    rivals: dict[Access, set[Access]] = {home: set() for i in code if (home := _home(i))}
    barred: dict[Access, set[str]] = {home: set() for home in rivals}
    kept = []
    for position, instruction in enumerate(code):
        if instruction.is_call:
            for other in alive[position]:
                barred[other].update(clobbers[instruction.name])
        elif (home := _home(instruction)) and instruction.is_store:
            if home not in alive[position]:
                continue
            for other in alive[position]:
                rivals[home].add(other)
                rivals[other].add(home)
        kept.append(instruction)
    kept = without_dead(machine, kept)
    chosen: dict[Access, str] = {}
    for home, _ in _weights(kept).most_common():
        taken, used = barred[home].union(chosen.get(rival, "") for rival in rivals[home]), {*chosen.values()}
        free = [r for r in registers if r not in taken and (r in used or len(used) < most)]
        if free:
            chosen[home] = next((register for register in free if register in used), free[0])
    moves = [_as_move(machine, i, chosen[i.access]) if i.access in chosen else i for i in kept]
    return with_homes_packed(_coalesced(machine, moves)), set(chosen.values())


def _home(instruction: Instruction) -> Access | None:
    access = instruction.access
    return access if access and access.region == HOMES else None


def _is_jump(instruction: Instruction) -> bool:
    return (
        instruction.is_barrier
        and bool(instruction.name)
        and instruction.mnemonic != LABEL
        and not instruction.is_call
    )


def _alive_after(code: Sequence[Instruction]) -> dict[int, frozenset[Access]]:
    """The homes that may yet be loaded, after each barrier and each use of a home."""
    events = [(at, i) for at, i in enumerate(code) if i.is_barrier or _home(i)]
    at_label: dict[str, frozenset[Access]] = {}
    while True:
        before, alive, after = dict(at_label), frozenset[Access](), {}
        for position, instruction in reversed(events):
            if _is_jump(instruction):
                there = at_label.get(instruction.name, frozenset())
                alive = there if instruction.mnemonic == JUMP else alive | there
            after[position] = alive
            if instruction.mnemonic == LABEL:
                at_label[instruction.name] = alive
            elif home := _home(instruction):
                alive = alive - {home} if instruction.is_store else alive | {home}
        if at_label == before:
            return after


def _weights(code: Sequence[Instruction]) -> Counter[Access]:
    labels = {i.name: position for position, i in enumerate(code) if i.mnemonic == LABEL}
    loops = [range(labels[i.name], position) for position, i in enumerate(code) if _is_jump(i)]
    weights: Counter[Access] = Counter()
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
