"""x86's vector instructions in their registers. The last source of most may stay in memory."""

from collections.abc import Sequence

from ...limb.ir import Constant, Op, Pairs, Part, Step, Store, Value
from ...limb.order import reads
from ...target import Target
from ..common.vectors import SpillArea, VectorRegisters
from . import narrow
from .code import Listing, Memory
from .scalars import Scalars
from .select import Selected, is_evex

# With more free than this, AVX-512 loads an operand once for all its uses. AVX2 has none to spare,
# except in a block of sums, whose speed is that of its loads.
_SPARE_REGISTERS = 4
_SPARE_IN_SUMS = 2
_SUMMING = ("vpaddq", "vpaddd", "vpsubq", "vpsubd", "vpsllq", "vpslld")

# A block with so few constants waits on its loads, so those that it uses this often stay in registers.
_FEW_CONSTANTS, _RESIDENT_USES = 3, 8


class Vectors(VectorRegisters[Value]):
    def __init__(
        self,
        target: Target,
        listing: Listing,
        scalars: Scalars,
        spills: SpillArea,
        steps: Sequence[Selected | Step],
    ) -> None:
        sources = [step.sources if isinstance(step, Selected) else reads(step) for step in steps]
        super().__init__(target.registers, 8 * target.lanes, spills, sources)
        self._target, self._listing, self._scalars = target, listing, scalars
        self._evex = is_evex(target)
        self._move = "vmovdqu64" if self._evex else "vmovdqu"
        only_sums = all(step.mnemonic in _SUMMING for step in steps if isinstance(step, Selected))
        self._spare = _SPARE_REGISTERS if self._evex else _SPARE_IN_SUMS if only_sums else target.registers
        constants = [value for value in self._uses if self._is_constant(value)]
        few = len(constants) <= _FEW_CONSTANTS
        self._residents = {value for value in constants if few and len(self._uses[value]) >= _RESIDENT_USES}

    def load(self, value: Value) -> None:
        if value.op is Op.LOAD:
            self._leave_in_memory(value, value.address)
            return
        assert isinstance(value.detail, Pairs)
        number = self._registers[value] = self._take_register(())
        register = self._name(number)
        if isinstance(value.detail, Part):
            memory = self._scalars.memory(value.detail.addresses[0], value.detail.size)
            self._listing.put(*narrow.fetch(value.detail, number, self._size), memory)
            return
        if len(set(value.detail.addresses)) == 1:
            broadcast = "vbroadcasti32x4" if self._evex else "vbroadcasti128"
            self._listing.put(broadcast, register, self._scalars.memory(value.detail.addresses[0], 16))
            return
        for pair, address in enumerate(value.detail.addresses):
            memory = self._scalars.memory(address, 16)
            if pair == 0:
                self._listing.put(
                    *(("vbroadcasti32x4", register) if self._evex else ("vmovdqu", f"xmm{number}")), memory
                )
            else:
                self._listing.put(
                    "vinserti32x4" if self._evex else "vinserti128", register, register, memory, pair
                )

    def store(self, step: Store) -> None:
        value = step.value.source
        number = self._in_register(value, (value,))
        self._release([value], keep=True)
        self.before_write(step.address, self._size if step.pair is None else 16, (value,))
        if step.size:
            mnemonic, register = narrow.move(step.size, number)
            self._listing.put(mnemonic, self._scalars.memory(step.address, step.size), register)
        elif step.pair is None:
            self._listing.put(self._move, self._scalars.memory(step.address, self._size), self._name(number))
        elif step.pair == 0 and number < 16:
            self._listing.put("vmovdqu", self._scalars.memory(step.address, 16), f"xmm{number}")
        else:
            extract = "vextracti32x4" if self._evex else "vextracti128"
            self._listing.put(extract, self._scalars.memory(step.address, 16), self._name(number), step.pair)
        if not self._uses[value]:
            self._drop(value)

    def compute(self, step: Selected) -> None:
        sources = list(step.sources)
        if step.commutes and self._suits_memory_better(sources[-2], sources[-1]):
            sources[-2:] = sources[-1], sources[-2]
        last = sources[-1]
        in_memory = step.memory and last not in self._registers and not _is_zero(last)
        in_memory = in_memory and last not in sources[:-1] and (step.broadcast or not self._is_word(last))
        in_memory = in_memory and (len(self._uses[last]) == 1 or len(self._free) <= self._spare)
        in_memory = in_memory and not (last in self._residents and len(self._free) > _FEW_CONSTANTS)
        held = sources[step.tied : len(sources) - in_memory]
        operands: list[str | Memory | int] = [self._name(self._in_register(value, sources)) for value in held]
        if step.tied:
            result = self._overwritable(sources[0], sources)
        else:
            result = self._result_register(held, sources)
        if in_memory:
            operands.append(self._memory(last))
        elif step.half:
            operands[-1] = str(operands[-1]).replace("ymm", "xmm")
        self._release(sources)
        self._registers[step.result] = result
        immediate = [] if step.immediate is None else [step.immediate]
        self._listing.put(step.mnemonic, self._name(result), *operands, *immediate)

    def _suits_memory_better(self, a: Value, b: Value) -> bool:
        if b in self._registers or _is_zero(b) or a in self._registers or _is_zero(a):
            return a not in self._registers and not _is_zero(a)
        return self._use_after_this(a) > self._use_after_this(b)

    def _use_after_this(self, value: Value) -> float:
        uses = self._uses[value]
        return uses[-2] if len(uses) > 1 else float("inf")

    def _is_constant(self, value: Value) -> bool:
        return value.op is Op.CONST

    def _copy(self, number: int, value: Value) -> None:
        if _is_zero(value):
            self._fill(number, value)
        else:
            self._listing.put(self._move, self._name(number), self._name(self._registers[value]))

    def _spill(self, number: int, value: Value) -> None:
        self._listing.put(self._move, self._memory(value), self._name(number), spill=True)

    def _fill(self, number: int, value: Value) -> None:
        register = self._name(number)
        if _is_zero(value):
            self._listing.put(
                *(("vpxor", *[f"xmm{number}"] * 3) if number < 16 else ("vpxorq", *[register] * 3))
            )
        elif self._is_word(value):
            assert isinstance(value.detail, Constant)
            self._listing.put("vpbroadcastq", register, Memory(value.detail))
        else:
            self._listing.put(self._move, register, self._memory(value))

    def _is_word(self, value: Value) -> bool:
        """AVX-512 broadcasts a constant from one word; AVX2 needs all of it in memory."""
        return self._evex and isinstance(value.detail, Constant) and len(value.detail.words) == 1

    def _memory(self, value: Value) -> Memory:
        if not isinstance(value.detail, Constant):
            return self._scalars.memory(self._homes[value], self._size)
        if self._is_word(value):
            return Memory(value.detail, broadcast=self._target.lanes)
        return Memory(value.detail, size=self._size)

    def _name(self, number: int) -> str:
        return f"{'zmm' if self._size == 64 else 'ymm'}{number}"


def _is_zero(value: Value) -> bool:
    return isinstance(value.detail, Constant) and value.detail.words == (0,)
