"""Lowers programs to subroutines that call staged kernels.

The storage decides what the lanes do: in rows one instance is spread across them, and sliced there is one
instance in each. Every stored element has the same bounds, so those round any loop close.
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from statistics import fmean
from typing import Protocol

from ...limb import ir
from ...limb.builder import Builder
from ...limb.ir import Address, Function, Op, Table
from ...limb.number import scaled_constant
from ...program import ir as source
from ...program.abreast import Give, RunAbreast, Take
from ...program.ir import Program, Ref, Statement
from ...program.powers import EncodePower, word_powers
from ...spec.model import Formula
from ...unit.buffers import place_buffers
from ...unit.contracts import Abreast, FoldRoom, Fused, Runs
from ...unit.module import Module
from ...unit.storage import Storage
from .. import elements
from ..byte_order import BufferPart, viewed
from ..elements import FLAG, encoded_bytes
from ..formulas.arrays import clear
from .abreast import Crossing
from .fold import lower_fold
from .integers import arithmetic_routine, decode_integer_routine, encode_integer_routine, limb_bounds
from .lifetimes import branch_odds, local_buffers, used_whole
from .lookup import copy_by_lane, entry_address, lookup_routine
from .power import power_routine
from .records import by_coefficient
from .spelling import formula_summary, formula_title, statement_text
from .variables import Variables, copy, entry_bytes, parameter, select

_LOGIC = {"and": Op.AND, "or": Op.OR, "xor": Op.XOR, "not": Op.XOR}


class Kernels(Protocol):
    """What a program needs of the schedule."""

    # On the target's whole vectors.
    module: Module

    @property
    def programs(self) -> Mapping[str, Program]:
        """The spec's, and those of its long powers."""

    def arranged(
        self, routine: str, program: Program, storage: Storage
    ) -> tuple[Program, Mapping[str, Formula], Abreast | None]:
        """The program to lower, the formulas that it calls, and which of its calls run abreast."""

    def kernel(self, formula: Formula, storage: Storage) -> str:
        """The formula's subroutine."""


def mode(storage: Storage) -> str:
    return "across" if storage.across else "each"


def placing_text(storage: Storage) -> str:
    return "with one instance across the lanes" if storage.across else "with an instance in each lane"


def program_routine(module: Module, name: str, storage: Storage, kernels: Kernels) -> str:
    module = module.with_lanes(storage.rep.target.lanes)
    routine = f"program_{name}_{mode(storage)}"
    program = kernels.programs[name]
    summary = f"The program {name}, {placing_text(storage)}. {program.doc}"
    return module.subroutine(
        routine, lambda: _Lowering(module, program, storage, kernels, routine).run(), summary
    )


def kernel_caption(module: Module, formula: Formula, storage: Storage) -> tuple[str, str]:
    """The summary and the title of a formula's subroutine."""
    declared = module.spec.formulas
    summary = f"{formula_summary(formula, declared)} It runs {placing_text(storage)}."
    return summary, f"kernel_{formula_title(formula, declared)}_{mode(storage)}"


def _constant_array(storage: Storage, entries: Sequence[Sequence[int]]) -> Table:
    numbers = ([entry[i] for i in number] for entry in entries for number in storage.numbers(len(entry)))
    scaled = ([scaled_constant(storage.rep, value) for value in number] for number in numbers)
    return Table("precomputed", tuple(word for number in scaled for word in storage.constant_words(*number)))


class _Lowering:
    def __init__(
        self, module: Module, program: Program, storage: Storage, kernels: Kernels, name: str
    ) -> None:
        program, self._formulas, abreast = kernels.arranged(name, program, storage)
        self._name = name
        self._module, self._program, self._storage, self._kernels = module, program, storage, kernels
        self._b = Builder(module.target)
        buffers = local_buffers(program, lambda v: entry_bytes(module.spec, storage, v) * (v.length or 1))
        start = self._b.buffer(place_buffers(list(buffers.values())))
        local = {name: start.plus(buffer.offset) for name, buffer in buffers.items()}
        whole = used_whole(program)
        constants = {
            name: _constant_array(storage.over(module.spec.fields[v.field]), v.values)
            for name, v in program.variables.items()
            if v.values and (storage.across or module.target.lanes == 1 or name in whole)
        }
        pointers = {
            name: Address(self._b.assign("copy", Address(table))) for name, table in constants.items()
        }
        self._at = Variables(self._b, module.spec, storage, program, local | pointers)
        self._odds = branch_odds(program)
        self._fold_rooms: list[FoldRoom] = []
        places = {name: address.offset for name, address in local.items()}
        self._abreast, self._crossings = abreast, dict[str, Crossing]()
        if abreast:
            for callee in abreast.least:
                self._crossings[callee] = Crossing(
                    kernels.module, kernels.programs[callee], storage, abreast.sliced
                )
                places |= self._crossings[callee].reserve(self._b)
        module.promise(
            name, Runs(program.name, storage, places, self._fold_rooms, word_powers(program), abreast)
        )

    def run(self) -> Function:
        program = self._program
        self._block(program.body)
        return self._b.finish(
            self._name, [parameter(n, program.variables[n]) for n in (*program.outputs, *program.inputs)]
        )

    def _block(self, statements: Sequence[Statement]) -> None:
        for statement in statements:
            self._b.comment(statement_text(statement, self._formulas, self._module.spec.formulas))
            self._control(statement)

    def _control(self, statement: Statement) -> None:
        b, at = self._b, self._at
        match statement:
            case source.SetPublic(name, value):
                b.emit(ir.Assign(at.scalar(name), "copy", at.public(value)))
            case source.Reveal(name, secret):
                b.emit(ir.Assign(at.scalar(name), "load", at.address(secret)))
                if at[secret].kind == "flag":
                    b.emit(ir.Assign(at.scalar(name), "and", at.scalar(name), 1))
            case source.Repeat(counter, count, body):
                stop = at.public(count)
                stop = stop if isinstance(stop, int) else b.assign("copy", stop)
                turns = fmean(count.table) if isinstance(count, source.PublicEntry) else 1
                with b.loop(stop, counter=at.scalar(counter), turns=max(turns, 0)):
                    self._block(body)
            case source.Branch(left, comparison, right, then, otherwise):
                first, second = at.public(left), at.public(right)
                first = b.assign("copy", first) if isinstance(first, int) else first
                with b.block() as taken:
                    self._block(then)
                with b.block() as skipped:
                    self._block(otherwise)
                b.emit(
                    ir.Branch(
                        first, comparison, second, taken[0], skipped[0], self._odds.get(id(statement), 0.5)
                    )
                )
            case source.Compute(formula, outputs, inputs):
                kernel = self._kernels.kernel(self._formulas[formula], self._storage)
                if formula not in self._module.spec.formulas:
                    self._module.contracts[kernel] = Fused(self._formulas[formula])
                b.call(kernel, *map(at.address, (*outputs, *inputs)))
            case Give(program):
                self._crossings[program].give(b, at, statement)
            case RunAbreast(program):
                assert self._abreast
                routine = program_routine(self._kernels.module, program, self._abreast.sliced, self._kernels)
                self._crossings[program].run(b, at, statement, routine)
            case Take(program):
                self._crossings[program].take(b, at, statement)
            case source.Run(program, outputs, arguments):
                b.call(self._routine(program, self._storage), *map(at.argument, (*outputs, *arguments)))
            case source.Fold():
                self._fold_rooms.append(
                    lower_fold(b, self._module, self._storage, at, statement, self._routine)
                )
            case _:
                self._data(statement)

    def _routine(self, program: str, storage: Storage) -> str:
        return program_routine(self._module, program, storage, self._kernels)

    def _bytes(
        self, buffer: Ref, offset: source.Public, size: int, encoding: str = "", written: bool = False
    ) -> AbstractContextManager[Address]:
        start, skipped = self._at.address(buffer), self._at.public(offset)
        if not isinstance(skipped, int):
            # In a buffer of words, the reader has seen to it that this is a whole number of them.
            start, skipped = Address(self._b.assign("add", start, skipped)), 0
        part = BufferPart(start, skipped, size, self._at[buffer].words)
        return viewed(self._b, part, as_words=encoding == "mont", written=written)

    def _data(self, statement: Statement) -> None:
        b, at, module = self._b, self._at, self._module
        match statement:
            case source.Copy(target, origin):
                copy(b, at.address(target), at.address(origin), at.size(target))
            case source.Fill(target, values):
                self._fill(target, values)
            case source.Select(target, flag, if_set, if_clear):
                places = [at.address(ref) for ref in (target, flag, if_set, if_clear)]
                select(b, places[0], places[1], places[2], places[3], at.size(target))
            case source.Logic(target, operator, operands):
                place, *places = (at.address(ref) for ref in (target, *operands))
                result, *flags = (b.load(flag, FLAG) for flag in places)
                for other in [b.constant(-1, "ones")] if operator == "not" else flags:
                    result = b.bitwise(_LOGIC[operator], result, other, FLAG)
                b.store(place, result)
            case source.IsZero(target, element):
                module, storage = module.over(at[element].field), at.storage(element)
                routine = elements.is_zero_routine(module, storage)
                routine = by_coefficient(module, storage, routine, at.coefficients(element), 1)
                b.call(routine, at.address(target), at.address(element), at.coefficients(element))
            case source.Decode(target, canonical, buffer, offset, encoding):
                module, storage = module.over(at[target].field), at.storage(target)
                routine = elements.decode_routine(module, storage, encoding)
                routine = by_coefficient(module, storage, routine, at.coefficients(target), 0)
                places, count = [at.address(target), at.address(canonical)], at.coefficients(target)
                with self._bytes(
                    buffer, offset, count * encoded_bytes(storage.rep, encoding), encoding
                ) as data:
                    b.call(routine, *places, data, at.lane_stride(buffer), count)
            case source.Encode(buffer, offset, element, encoding):
                module, storage = module.over(at[element].field), at.storage(element)
                routine = elements.encode_routine(module, storage, encoding)
                routine = by_coefficient(module, storage, routine, at.coefficients(element), 1)
                size = at.coefficients(element) * encoded_bytes(storage.rep, encoding)
                with self._bytes(buffer, offset, size, encoding, written=True) as data:
                    b.call(
                        routine, data, at.address(element), at.lane_stride(buffer), at.coefficients(element)
                    )
                    if isinstance(statement, EncodePower):
                        b.call(power_routine(module, statement.exponent), data, data)
            case source.DecodeInteger(target, buffer, offset, little):
                routine = decode_integer_routine(module, at[target], little)
                place = at.address(target)
                with self._bytes(buffer, offset, at[target].bits // 8) as data:
                    b.call(routine, place, data, at.lane_stride(buffer))
            case source.EncodeInteger(buffer, offset, integer, little):
                routine = encode_integer_routine(module, at[integer], little)
                with self._bytes(buffer, offset, at[integer].bits // 8, written=True) as data:
                    b.call(routine, data, at.address(integer), at.lane_stride(buffer))
            case source.Arithmetic(target, terms, constant, shift):
                routine = arithmetic_routine(
                    module, at[target], [(c, at[ref]) for c, ref in terms], constant, shift
                )
                b.call(routine, at.address(target), *(at.address(ref) for _, ref in terms))
            case source.IsNegative(target, integer):
                place = at.address(target)
                b.store(place, b.sign(b.load_vectors(at.address(integer), limb_bounds(at[integer]))[-1]))
            case source.Lookup(target, array, index, vartime=True):
                self._lookup_vartime(target, array, index)
            case source.Lookup(target, array, index, start, length):
                routine = lookup_routine(module, length or at[Ref(array)].length or 1, at.size(target))
                b.call(routine, at.address(target), at.address(Ref(array, start)), at.address(index))

    def _lookup_vartime(self, target: Ref, array: str, index: Ref) -> None:
        b, at, size = self._b, self._at, self._at.size(target)
        if self._storage.across or b.target.lanes == 1:
            entry = entry_address(b, at.address(Ref(array)), at.address(index), size)
            copy(b, at.address(target), entry, size)
        elif values := at[Ref(array)].values:
            # All lanes would have the same words, so a table of one lane serves.
            words = _constant_array(at.storage(target), values).words[:: b.target.lanes]
            table = Address(b.assign("copy", Address(Table("entries", words))))
            copy_by_lane(b, at.address(target), table, at.address(index), size, sliced=False)
        else:
            copy_by_lane(b, at.address(target), at.address(Ref(array)), at.address(index), size, sliced=True)

    def _fill(self, target: Ref, values: Sequence[int]) -> None:
        b, place = self._b, self._at.address(target)
        if self._at[target].kind == "flag":
            b.store(place, b.constant(-values[0], "ones"))
            return
        storage = self._at.storage(target)
        numbers = [[values[i] for i in number] for number in storage.numbers(len(values))]
        if not all(map(any, numbers)):
            clear(b, place, self._at.size(target))
        for i, number in enumerate(numbers):
            if any(number):
                scaled = (scaled_constant(storage.rep, value) for value in number)
                table = Table("element", tuple(storage.constant_words(*scaled)))
                copy(
                    b,
                    place.plus(i * storage.size()),
                    Address(b.assign("copy", Address(table))),
                    storage.size(),
                )
