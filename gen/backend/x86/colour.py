"""General registers for x86 code on virtual ones: what its lines read and write, and how it spills.

`common/colouring.py` takes registers in the order given, so those that must be saved come last. Most spills
cost no instruction: they become memory operands. The others are moves, which leave the flags alone.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..common.colouring import coalesce, colours, interference
from ..common.liveness import Effect, alive_after
from .code import Instruction, Label, Line, MachineOperand, Memory

SCRATCH = ("rax", "rcx", "r8", "r9", "r10", "r11", "rsi", "rdi", "rdx")
SAVED = ("rbx", "rbp", "r12", "r13", "r14", "r15")
# Clears the carry and overflow flags, and a register to no purpose: the core runs that for nothing.
CLEAR = "clear"
_OVERWRITING = {CLEAR: 1, "mov": 1, "movzx": 1, "lea": 1, "mulx": 2}
_INTO_REGISTER = (CLEAR, "imul", "mulx", "movzx", "lea", "cmovc", "cmovnc", "adcx", "adox")
_READING = ("cmp", "call")
_NARROW = {
    "rax": {4: "eax", 2: "ax", 1: "al"},
    "rcx": {4: "ecx", 2: "cx", 1: "cl"},
    "rdx": {4: "edx", 2: "dx", 1: "dl"},
    "rsi": {4: "esi", 2: "si", 1: "sil"},
    "rdi": {4: "edi", 2: "di", 1: "dil"},
    "rbx": {4: "ebx", 2: "bx", 1: "bl"},
    "rbp": {4: "ebp", 2: "bp", 1: "bpl"},
    **{f"r{n}": {4: f"r{n}d", 2: f"r{n}w", 1: f"r{n}b"} for n in range(8, 16)},
}
# Up to this many names alive at once, colouring chooses all spills. Reloads need one register.
_CROWD, _RELOADS = 18, 1
_Code = list[tuple[Line, float]]


@dataclass(frozen=True)
class Coloured:
    lines: tuple[Line, ...]
    frame_bytes: int
    used: frozenset[str]


def colour(
    lines: Sequence[Line], weights: Sequence[float], frame_bytes: int, registers: Sequence[str]
) -> Coloured:
    """`weights` says how hot each line is. Spills go above `frame_bytes`."""
    slots: dict[str, Memory] = {}

    def slot(name: str) -> Memory:
        return slots.setdefault(name, Memory("rsp", frame_bytes + 8 * len(slots)))

    def spill(code: _Code, names: Collection[str]) -> _Code:
        places = {name: slot(name) for name in names}
        return [new for number, old in enumerate(code) for new in _all_spilled(old, places, number)]

    code = list(zip(lines, weights, strict=True))
    code = spill(code, _surplus(code, len(registers)))
    while True:
        effects = [_effect(line) for line, _ in code]
        alive = alive_after(effects)
        graph = interference(effects, alive, registers)
        degrees = {name: len(others) for name, others in graph.items()}
        merged = coalesce(graph, _hottest_copies(code))
        found, losers = colours(graph, *_preferences(code, merged), registers, len(registers))
        if not losers:
            break
        # Of several that were merged, the longest-lived is enough: the others may then find registers.
        groups = ([name for name, root in merged.items() if root == loser] for loser in losers)
        code = spill(code, [max(group, key=degrees.__getitem__) for group in groups])
    names = {name: found[root] for name, root in merged.items()}
    used = (register for name, register in names.items() if name not in registers)
    final: list[Line] = []
    for (line, _), after in zip(code, alive, strict=True):
        if not isinstance(line, Instruction):
            final.append(line)
        elif line.mnemonic == "call":
            # Argument registers are already set, so these are saved from registers that they did not take.
            saved = sorted({names[name] for name in after})
            final += [replace(line, mnemonic="mov", operands=(slot(r), r), spill=True) for r in saved]
            final.append(replace(line, operands=line.operands[:1]))
            final += [replace(line, mnemonic="mov", operands=(r, slot(r))) for r in saved]
        elif line.mnemonic == CLEAR:
            final.append(replace(line, mnemonic="xor", operands=(_NARROW[names[_written(line)[0]]][4],) * 2))
        elif (real := _renamed(line, names)).mnemonic != "mov" or real.operands[0] != real.operands[1]:
            final.append(_narrowed(real))
    return Coloured(tuple(final), frame_bytes + 8 * len(slots), frozenset(used))


def _written(instruction: Instruction) -> list[str]:
    count = 0 if instruction.mnemonic in _READING else _OVERWRITING.get(instruction.mnemonic, 1)
    return [operand for operand in instruction.operands[:count] if isinstance(operand, str)]


def _read(instruction: Instruction) -> Iterator[str]:
    for position, operand in enumerate(instruction.operands):
        if isinstance(operand, Memory):
            yield from (p for p in (operand.base, operand.index) if isinstance(p, str) and p != "rsp")
        elif isinstance(operand, str) and position >= _OVERWRITING.get(instruction.mnemonic, 0):
            yield operand
    if instruction.mnemonic == "mulx":
        yield "rdx"


def _effect(line: Line) -> Effect:
    match line:
        case Instruction(mnemonic, (Label() as target,)):
            return Effect(target=target, falls=mnemonic != "jmp")
        case Instruction():
            return Effect(tuple(_read(line)), tuple(_written(line)), copies=bool(_copied(line)))
    return Effect(label=line if isinstance(line, Label) else None)


def _surplus(code: _Code, registers: int) -> list[str]:
    """What to spill at once, where far more is alive than fits. Colouring finds only a few in a round."""
    alive = alive_after([_effect(line) for line, _ in code])
    if max(map(len, alive), default=0) <= _CROWD:
        return []
    lengths = Counter(name for names in alive for name in names)
    uses = Counter(
        n for line, _ in code if isinstance(line, Instruction) for n in (*_read(line), *_written(line))
    )
    chosen: dict[str, None] = {}
    for names in sorted(alive, key=len):
        left = names.difference(chosen)
        if len(left) > registers - _RELOADS:
            cheapest = sorted((uses[n] / lengths[n], n) for n in left if n.startswith("%"))
            chosen.update((name, None) for _, name in cheapest[: len(left) - registers + _RELOADS])
    return list(chosen)


def _copied(line: Line) -> tuple[str, str] | None:
    match line:
        case Instruction("mov", (str(target), str(source))):
            return target, source
    return None


def _hottest_copies(code: _Code) -> Iterator[tuple[str, str]]:
    for line, _ in sorted(code, key=lambda item: -item[1]):
        if (pair := _copied(line)) and all(name[0] == "%" and not _is_reload(name) for name in pair):
            yield pair


def _preferences(code: _Code, merged: Mapping[str, str]) -> tuple[dict[str, float], dict[str, Counter[str]]]:
    """What each name would cost in memory, and how often it is copied to or from each other."""
    costs: dict[str, float] = dict.fromkeys(merged.values(), 0.0)
    partners: dict[str, Counter[str]] = {name: Counter() for name in costs}
    for line, weight in code:
        if pair := _copied(line):
            for one, other in (pair, pair[::-1]):
                partners[merged[one]][merged[other]] += round(64 * weight)
        if isinstance(line, Instruction) and not (pair and merged[pair[0]] == merged[pair[1]]):
            bases = [o.base for o in line.operands if isinstance(o, Memory) and o.base in merged]
            # A word that is only read is as good in memory. A written one, or an address, is not.
            for name in (*_read(line), *2 * _written(line), *3 * bases):
                costs[merged[str(name)]] += float("inf") if _is_reload(str(name)) else weight
    return costs, partners


def _is_reload(name: str) -> bool:
    return "." in name


def _all_spilled(item: tuple[Line, float], slots: Mapping[str, Memory], number: int) -> _Code:
    line, code = item[0], [item]
    for name in dict.fromkeys((*_read(line), *_written(line)) if isinstance(line, Instruction) else ()):
        if name in slots:
            code = [new for old in code for new in _spilled(old, name, slots[name], number)]
    return code


def _spilled(item: tuple[Line, float], name: str, slot: Memory, number: int) -> Iterator[tuple[Line, float]]:
    line, weight = item
    if not isinstance(line, Instruction) or (name not in line.operands and name not in _read(line)):
        yield item
        return
    operands = tuple(slot if operand == name else operand for operand in line.operands)
    either = line.mnemonic not in _INTO_REGISTER
    if sum(isinstance(o, Memory) for o in operands) == 1 and slot in (
        operands if either else operands[1:][-1:]
    ):
        yield replace(line, operands=operands), weight
        return
    spare = f"{name}.{number}"
    if name in _read(line):
        yield Instruction("mov", (spare, slot), line.runs), weight
    yield _renamed(line, {name: spare}), weight
    if name in _written(line):
        yield Instruction("mov", (slot, spare), line.runs, spill=True), weight


def _renamed(instruction: Instruction, names: Mapping[str, str]) -> Instruction:
    def rename(operand: MachineOperand) -> MachineOperand:
        if isinstance(operand, Memory) and isinstance(operand.base, str):
            index = operand.index and names.get(operand.index, operand.index)
            return replace(operand, base=names.get(operand.base, operand.base), index=index)
        return names.get(operand, operand) if isinstance(operand, str) else operand

    return replace(instruction, operands=tuple(map(rename, instruction.operands)))


def _narrowed(instruction: Instruction) -> Instruction:
    """Beside less than a word of memory, a register goes by the name of its low part."""
    size = min((o.size for o in instruction.operands if isinstance(o, Memory)), default=8)
    if size == 8:
        return instruction
    size = 4 if instruction.mnemonic == "movzx" else size
    operands = (_NARROW[o][size] if isinstance(o, str) else o for o in instruction.operands)
    return replace(instruction, operands=tuple(operands))
