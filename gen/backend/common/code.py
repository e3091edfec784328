"""Instructions of a load-and-store machine, as values, and what the shared passes must know of one.

Registers are numbers until they are assigned, and names from then on. The steps of a back end on them are
`select.py`, `homes.py`, `spill.py`, and a frame of its own.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Flag, auto

from ...limb.ir import Table
from ...spec.instruction import CustomInstruction

Register = int | str

# Lines that are no instruction.
LABEL, COMMENT, DIRECTIVE, UNWIND = "(label)", "(comment)", "(directive)", "(unwind)"
# What every machine has, under a name of its own. TABLE gives a table's address.
TABLE, CALL, FAR_CALL, JUMP, FAR_JUMP = "(table)", "(call)", "(far call)", "(jump)", "(far jump)"
_CONTROL = frozenset((LABEL, CALL, FAR_CALL, JUMP, FAR_JUMP))
_LENGTHS = {LABEL: 0, COMMENT: 0, DIRECTIVE: 0, UNWIND: 0, TABLE: 2, FAR_CALL: 2, FAR_JUMP: 2}

# The parts of a frame, from sp upwards. Scalar variables have their homes there.
OUTGOING, HOMES, SPILLS, BUFFERS, INCOMING = "outgoing", "homes", "spills", "buffers", "incoming"
# Other memory: read-only data, what a parameter points to, and what a computed pointer does.
CONSTANTS, CALLER, ANYWHERE = "constants", "caller", "anywhere"
_PRIVATE = frozenset((OUTGOING, HOMES, SPILLS, INCOMING, CONSTANTS))


@dataclass(frozen=True)
class Machine:
    """Its registers by their use, and its mnemonics for a whole word."""

    arguments: tuple[str, ...]
    zero: str
    load: str
    store: str
    move: str
    add_immediate: str
    and_immediate: str


class Flags(Flag):
    """What an instruction does with the condition flags."""

    NONE = 0
    READS = auto()
    WRITES = auto()


@dataclass(frozen=True, slots=True)
class Access:
    """`size` bytes of `region`, at `offset` from what the register `origin` held.

    With a size of 0, only the address is taken.
    """

    region: str
    origin: Register
    offset: int
    size: int = 8

    def may_overlap(self, other: "Access") -> bool:
        if self.region != other.region:
            regions = (self.region, other.region)
            return ANYWHERE in regions and _PRIVATE.isdisjoint(regions)
        return self.origin != other.origin or -self.size < self.offset - other.offset < other.size


@dataclass(frozen=True, slots=True)
class Instruction:
    """A load's or a store's base is its last source.

    Until the frame is laid out, an immediate that is added to sp counts from the start of `access.region`.
    `name` is a label, a callee or a line of text. `runs` is how often it executes in one call. `suffix` is a
    last operand, such as a shift or a condition. `partner` is the second register that a load of two fills.
    """

    mnemonic: str
    result: Register | None = None
    sources: tuple[Register, ...] = ()
    immediate: int | None = None
    access: Access | None = None
    name: str = ""
    table: Table | None = None
    custom: CustomInstruction | None = None
    runs: float = 1
    barrier: bool = False
    flags: Flags = Flags.NONE
    suffix: str = ""
    partner: Register | None = None

    @property
    def length(self) -> int:
        """In machine instructions."""
        return _LENGTHS.get(self.mnemonic, 1)

    @property
    def is_call(self) -> bool:
        return self.mnemonic in (CALL, FAR_CALL)

    @property
    def is_load(self) -> bool:
        return self.access is not None and self.access.size > 0 and self.result is not None

    @property
    def is_store(self) -> bool:
        return self.access is not None and self.result is None

    @property
    def is_barrier(self) -> bool:
        """Nothing moves across it, and no virtual register is alive across it."""
        return self.barrier or self.mnemonic in _CONTROL

    def renamed(self, result: Register | None, names: Mapping[int, Register]) -> "Instruction":
        """`dataclasses.replace` would do, at three times the cost in the hottest loop."""
        sources = tuple(s if isinstance(s, str) else names.get(s, s) for s in self.sources)
        rest = self.immediate, self.access, self.name, self.table, self.custom, self.runs, self.barrier
        return Instruction(self.mnemonic, result, sources, *rest, self.flags, self.suffix, self.partner)


@dataclass(frozen=True)
class Routine:
    """`frame_start` is where its buffers begin, from sp.

    `clobbers` are the registers that a caller must take to be changed, of those that it could rely on.
    """

    name: str
    instructions: tuple[Instruction, ...]
    stack_bytes: int
    frame_start: int = 0
    clobbers: frozenset[str] = frozenset()

    def renamed(self, names: Mapping[str, str]) -> "Routine":
        """Itself and its callees."""
        code = (
            replace(i, name=names[i.name]) if i.is_call and i.name in names else i for i in self.instructions
        )
        return replace(self, name=names.get(self.name, self.name), instructions=tuple(code))


def virtual_sources(instruction: Instruction) -> list[int]:
    return [source for source in dict.fromkeys(instruction.sources) if isinstance(source, int)]
