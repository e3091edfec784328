"""Shows that code also runs where the system enforces BTI and pointer authentication.

An export must start with a landing pad, and nothing else is reached by an indirect branch. A return address
is signed with the stack pointer. So a routine may sign only as its first instruction, and must then
authenticate just before each `ret`, where the other proofs show both the address and the stack pointer to be
as they were.
"""

from ...errors import NotProved
from ...prove.instruction import CONDITIONS
from ...prove.reached import EachRoutine
from .decoder import AUTHENTICATE, LANDING, SIGN


class Protection(EachRoutine):
    def prove(self, symbol: str) -> None:
        if self._word(entry := self._code.symbols[symbol]) not in (LANDING, SIGN):
            raise NotProved(f"it does not start with a landing pad: {self._code.describe(entry)}")
        super().prove(symbol)

    def _routine(self, entry: int) -> set[int]:
        code, signs = self._code, self._word(entry) == SIGN
        pending, seen, callees = [entry + 4 * signs], set(), set()
        while pending:
            if (address := pending.pop()) in seen:
                continue
            seen.add(address)
            instruction, word = code.instruction(address), self._word(address)
            if signs and word == AUTHENTICATE and code.instruction(instruction.following).mnemonic == "ret":
                continue
            if word in (SIGN, AUTHENTICATE) or (signs and instruction.mnemonic == "ret"):
                raise NotProved(f"signing and authenticating do not pair up: {code.describe(address)}")
            targets = [target for target in instruction.operands[-1:] if isinstance(target, int)]
            if instruction.mnemonic == "call":
                callees.update(targets)
            elif instruction.mnemonic in ("jmp", *CONDITIONS):
                pending += targets
            if instruction.mnemonic not in ("jmp", "ret"):
                pending.append(instruction.following)
        return callees

    def _word(self, address: int) -> int | None:
        """None for the later steps of an instruction."""
        return None if address % 4 else int.from_bytes(self._code.constant(address, 4) or b"", "little")
