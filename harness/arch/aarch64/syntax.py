"""Reads the operands in Capstone's text. Whatever has no form here is refused, and so is x18."""

import re
from dataclasses import dataclass

from ...errors import NotProved
from ...prove.instruction import Operand, Register
from ...prove.terms import signed

_NUMBER = r"-?(?:0x[0-9a-f]+|\d+)"
_GENERAL = r"sp|x(?:1[0-79]|2\d|30|\d)"
SIZES = {"b": 1, "h": 2, "s": 4, "d": 8, "q": 16}


@dataclass(frozen=True)
class General:
    """`whole` is the register's 64 bits, or the number 0 for the zero register."""

    whole: Operand
    size: int


@dataclass(frozen=True)
class Vector:
    """`count` elements of `size` bytes, or only the one at `index`. A name such as d3 is one element."""

    number: int
    size: int
    count: int
    index: int | None = None

    @property
    def whole(self) -> Register:
        return Register(f"v{self.number}", 16)


@dataclass(frozen=True)
class Address:
    """With `updates`, the base moves there first."""

    base: str
    index: str | None
    scale: int
    offset: int
    updates: bool


@dataclass(frozen=True)
class Shift:
    """`mnemonic` is the prover's."""

    mnemonic: str
    count: int


# A string is a condition.
Field = General | Vector | Address | Shift | int | str


def fields(text: str) -> list[Field]:
    """A list of registers counts as its members."""
    return [_field(word.strip("{} ")) for word in re.findall(r"(?:\[[^\]]*\]|[^,])+", text)]


def _field(text: str) -> Field:
    if text in ("xzr", "wzr") or re.fullmatch(_GENERAL, text.replace("w", "x")):
        whole = 0 if text.endswith("zr") else Register(text.replace("w", "x"), 8)
        return General(whole, 4 if text[0] == "w" else 8)
    if re.fullmatch(f"#{_NUMBER}", text):
        # Capstone pads a vector's zero, and gives a general register's number with either sign.
        return signed(int(text[1:], 16 if "x" in text else 10))
    if found := re.fullmatch(r"v(\d+)\.(\d*)([bhsd])(?:\[(\w+)\])?", text):
        return Vector(
            int(found[1]), SIZES[found[3]], int(found[2] or 1), int(found[4], 0) if found[4] else None
        )
    if found := re.fullmatch(r"([bhsdq])(\d+)", text):
        return Vector(int(found[2]), SIZES[found[1]], 1)
    if found := re.fullmatch(
        rf"\[({_GENERAL})(?:, #({_NUMBER})|, ({_GENERAL})(?:, lsl #(\d))?)?\](!?)", text
    ):
        return Address(found[1], found[3], 1 << int(found[4] or 0), int(found[2] or "0", 0), bool(found[5]))
    if found := re.fullmatch(r"(lsl|lsr|asr) #(\d+)", text):
        return Shift({"lsl": "shl", "lsr": "shr", "asr": "sar"}[found[1]], int(found[2]))
    if text in ("hs", "lo"):
        return text
    raise NotProved("it touches x18" if re.search(r"\b[xw]18\b", text) else "unknown instruction")
