"""One vocabulary for the instructions of every machine. It is x86-64's, with three operands allowed."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from .ring.values import Arithmetic, Cells
from .terms import Term, Terms

# Registers that stand for x86's flags: the carry, the second carry of adox, and what a branch reads.
CARRY, OVERFLOW, COMPARISON = "cf", "of", "flags"

# What each branch and each scalar operation means, on signed numbers.
CONDITIONS: dict[str, Callable[[int, int], bool]] = {
    "je": operator.eq,
    "jne": operator.ne,
    "jl": operator.lt,
    "jge": operator.ge,
    "ja": lambda a, b: a % (1 << 64) > b % (1 << 64),
    "jb": lambda a, b: a % (1 << 64) < b % (1 << 64),
    "jae": lambda a, b: a % (1 << 64) >= b % (1 << 64),
}
ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "imul": operator.mul,
    "shr": lambda a, count: a % (1 << 64) >> (count & 63),
    "shl": lambda a, count: a << (count & 63),
    "sar": lambda a, count: a >> (count & 63),
}
# They touch no memory, flag or general register.
INERT = frozenset({"endbr64", "vzeroupper", "vzeroall", "kxorw", "nop"})


@dataclass(frozen=True)
class Abi:
    """An exported function preserves the registers `saved`, and a subroutine at least `saved_inside`.

    `link` is the register that gets a call's return address, if the stack does not. A caller may keep a value
    in any of `kept_unless_written` across a call of a subroutine that never writes it.
    """

    stack: str
    arguments: tuple[str, ...]
    saved: tuple[str, ...]
    saved_inside: tuple[str, ...]
    result: str
    link: str | None
    kept_unless_written: tuple[str, ...] = ()
    vector_words: int = 0


@dataclass(frozen=True, slots=True)
class Register:
    """`name` is the whole register's: rax for al, and zmm1 for xmm1."""

    name: str
    size: int

    @property
    def is_vector(self) -> bool:
        return self.size >= 16


@dataclass(frozen=True, slots=True)
class Memory:
    """With the base rip, `offset` is the address itself."""

    base: str
    index: str | None
    scale: int
    offset: int
    size: int
    broadcast: bool


Operand = Register | Memory | int


@dataclass(frozen=True, slots=True)
class Computation:
    """The first `outputs` operands get `rule(terms, *the others)`. Its time never depends on the data."""

    outputs: int
    rule: Callable[..., tuple[Term, ...]]


Lanes = Sequence[Term]
# From the destination's old lanes, and the sources'.
LaneRule = Callable[[Terms, Lanes, Sequence[Lanes]], Lanes]
# From the sources' cells, and the number of the destination's.
CellRule = Callable[[Arithmetic, Sequence[Cells], int], Cells]


@dataclass(frozen=True, slots=True)
class VectorRules:
    """What the first operand, a vector register or memory, gets from the others: in 64-bit lanes, and in a
    ring's 16-bit cells. Its time never depends on the data."""

    lanes: LaneRule | None
    cells: CellRule | None


@dataclass(frozen=True, slots=True)
class Instruction:
    """The destination comes first. An integer is a signed immediate, or a branch's target, which comes last.

    `clobbers` has the flags and other registers that it spoils. With a `computation`, the operands include
    the implicit ones. `carry` gives that flag from the last two operands, where it is not as on x86.
    On x86, `taken` has the immediates of a vector instruction or a computation, which its operands may lack.
    """

    mnemonic: str
    operands: tuple[Operand, ...]
    following: int
    clobbers: tuple[str, ...] = ()
    computation: Computation | None = None
    vector: VectorRules | None = None
    carry: Callable[[Terms, Term, Term], Term] | None = None
    taken: tuple[int, ...] = ()

    @property
    def destinations(self) -> tuple[Operand, ...]:
        """The operands that it writes, if it writes any."""
        return self.operands[: self.computation.outputs if self.computation else 1]


class Decoder(Protocol):
    """A `window` has the bytes from `address` on, once that is rounded down to a multiple of `alignment`."""

    abi: Abi
    alignment: int

    def decode(self, window: bytes, address: int) -> Instruction: ...

    def text(self, window: bytes, address: int) -> str: ...


def word_rule(rule: Callable[..., Term]) -> Computation:
    def one(terms: Terms, *operands: Term) -> tuple[Term, ...]:
        return (rule(terms, *operands),)

    return Computation(1, one)
