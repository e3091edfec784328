"""A program with its long powers left to scalar code.

A power is one chain of dependent products, so a lone instance leaves the other lanes idle. Its statements
give way to an encoding into words, which also takes the power, and a decoding back into limbs.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from .derivations import Power
from .ir import Decode, Encode, Program, Ref, Statement, Variable, with_blocks

# No name in a spec has a space.
_BUFFER = "words of "


@dataclass(frozen=True)
class EncodePower(Encode):
    """Leaves words that are congruent to the source's power, in Montgomery form."""

    exponent: int


def with_word_powers(program: Program, words: Mapping[str, int]) -> Program:
    """With each long power in these prime fields as one statement, between an encoding and a decoding.

    `words` says how many an element of each takes.
    """
    powers = [
        power
        for power in program.derivations
        if isinstance(power, Power) and program.variables[power.base.name].field in words
    ]
    variables = dict(program.variables)

    def replacement(power: Power) -> tuple[Statement, ...]:
        field = variables[power.base.name].field
        buffer, flag = Ref(_BUFFER + field), Ref("unused flag")
        variables[buffer.name] = Variable("buffer", size=8 * words[field], words=True)
        variables[flag.name] = Variable("flag")
        return EncodePower(buffer, 0, power.base, "mont", power.exponent), Decode(
            power.result, flag, buffer, 0, "mont"
        )

    def rewritten(block: tuple[Statement, ...]) -> Iterator[Statement]:
        position = 0
        while position < len(block):
            statement = block[position]
            power = next(
                (p for p in powers if block[position : position + len(p.statements)] == p.statements), None
            )
            if power:
                yield from replacement(power)
            else:
                yield with_blocks(statement, rewritten)
            position += len(power.statements) if power else 1

    return replace(program, body=tuple(rewritten(program.body)), variables=variables) if powers else program


def word_powers(program: Program) -> list[str]:
    """The fields for which that has been done."""
    return [name.removeprefix(_BUFFER) for name in program.variables if name.startswith(_BUFFER)]
