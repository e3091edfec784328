"""A program's script: each statement as a call of a proved routine, or as moves of whole words."""

import functools
from collections.abc import Sequence
from typing import Any, assert_never

from ....gen.program import ir
from ....gen.program.derivations import Power
from ...errors import NotProved
from ..contracts import Runs
from ..layouts import constant_words
from ..subject import Subject
from ..terms import Term, Terms
from . import helpers
from .abreast import Crossing
from .schemes import RunProgram, fold, lowest_bit
from .script import Call, Compute, Home, Let, Move, Place, Script, Tell
from .stretches import Stretch, callable_programs, stretch_at


def program_script(subject: Subject, contract: Runs, run: RunProgram) -> Script:
    """`run` gives the proof that a routine runs another program."""
    return _Writer(subject, contract, run).script


class _Writer:
    def __init__(self, subject: Subject, contract: Runs, run: RunProgram) -> None:
        self._subject, self._storage, self._run = subject, contract.storage, run
        self._programs = callable_programs(subject.spec.programs)
        self._program = program = self._programs[contract.program]
        self._abreast, self._crossings = contract.abreast, dict[str, Crossing]()
        self._word_powers = [
            power
            for power in program.derivations
            if isinstance(power, Power) and self._variable(power.base).field in contract.word_powers
        ]
        self._claimed, self._folds = contract.places, list(contract.folds)
        self.script = Script()
        self._places: dict[str, Place] = {}
        for name in (*program.outputs, *program.inputs):
            if program.variables[name].kind == "public":
                self.script.parameters.append(name)
            else:
                self._places[name] = self.script.parameter(name, *self._sizes(name))
        self._block(program.body)

    def _sizes(self, name: str) -> tuple[int, int]:
        variable = self._program.variables[name]
        entry = self._storage.entry_size(variable)
        return entry * (variable.length or 1), entry

    def _place(self, ref: ir.Ref) -> Place:
        name, variable = ref.name, self._variable(ref)
        size, entry = self._sizes(name)
        if name not in self._places and variable.values:
            words = tuple(word for values in variable.values for word in self._words(variable, values))
            self._places[name] = Place(Home(name, entry, size, None, words), size)
        elif name not in self._places:
            # A value that only a fused kernel sees has no room.
            placed = name in self._claimed
            room = self.script.local(name, self._claimed, size, entry) if placed else None
            self._places[name] = room or Place(Home(name, entry, size), size)
        return (
            self._places[name] if ref.index is None else self._places[name].indexed(ref.index, entry, entry)
        )

    def _variable(self, ref: ir.Ref) -> ir.Variable:
        return self._program.variables[ref.name]

    def _words(self, variable: ir.Variable, values: Sequence[int]) -> list[int]:
        if variable.kind == "flag":
            return [-values[0]] * self._storage.lanes
        prime = self._subject.spec.fields[variable.field].prime
        return constant_words(self._storage.element(variable.field), values, prime)

    def _argument(self, argument: ir.Ref | ir.Public) -> Place | ir.Public:
        if not isinstance(argument, ir.Ref):
            return argument
        return argument.name if self._variable(argument).kind == "public" else self._place(argument)

    def _block(self, statements: Sequence[ir.Statement]) -> None:
        rest = tuple(statements)
        while rest:
            if stretch := self._stretch(rest):
                self._run_abreast(stretch)
                rest = rest[stretch.length :]
                continue
            power = next((p for p in self._word_powers if rest[: len(p.statements)] == p.statements), None)
            if power:
                self._word_power(power)
            else:
                self._statement(rest[0])
            rest = rest[len(power.statements) if power else 1 :]

    def _stretch(self, rest: tuple[ir.Statement, ...]) -> Stretch | None:
        """The one that starts here, if the manifest says that it runs abreast."""
        if not self._abreast:
            return None
        lanes = self._abreast.sliced.lanes
        found = stretch_at(self._programs, self._program, rest, lanes)
        least = self._abreast.least.get(found.calls[0].program, lanes + 1) if found else 0
        return found if found and least <= len(found.calls) else None

    def _run_abreast(self, stretch: Stretch) -> None:
        assert self._abreast
        calls, sliced = stretch.calls, self._abreast.sliced
        callee = self._programs[calls[0].program]
        if callee.name not in self._crossings:
            self._crossings[callee.name] = Crossing(
                self._subject, self.script, callee, self._storage, sliced, self._claimed
            )
        crossing = self._crossings[callee.name]
        # The last call fills the idle lanes too.
        given = map(range, range(len(calls)), [*range(1, len(calls)), sliced.lanes])
        for statement in stretch.early:
            if isinstance(statement, ir.Run):
                self._require_strides(statement)
                crossing.give([*map(self._argument, statement.inputs)], next(given))
            else:
                self._statement(statement)
        crossing.run([*map(self._argument, calls[0].inputs)], self._run(callee.name, sliced))
        taken = iter(range(len(calls)))
        for statement in stretch.late:
            if isinstance(statement, ir.Run):
                crossing.take([*map(self._place, statement.outputs)], next(taken))
            else:
                self._statement(statement)

    def _word_power(self, power: Power) -> None:
        """In place of its chain: to words in Montgomery form, a routine that raises those, and back."""
        field, script = self._variable(power.base).field, self.script
        size = 8 * self._subject.spec.over(field).words

        def room(name: str, size: int) -> Place:
            if name not in self._places:
                self._places[name] = script.local(name, self._claimed, size)
            return self._places[name]

        proof = functools.partial(helpers.proof, self._subject, self._storage)
        words, flag = room(f"words of {field}", size), room("unused flag", self._storage.flag.size)
        script.add(Call((words,), (self._place(power.base),), proof(helpers.encode, field, "mont", size), 2))
        script.add(Call((words,), (words,), proof(helpers.power, field, power.exponent)))
        script.add(
            Call((self._place(power.result), flag), (words,), proof(helpers.decode, field, "mont", size), 2)
        )

    def _statement(self, s: ir.Statement) -> None:
        script, place, lanes = self.script, self._place, self._storage.lanes
        match s:
            case ir.SetPublic():
                script.add(Let(s.name, s.value))
            case ir.Reveal():
                is_flag = self._variable(s.source).kind == "flag"
                if place(s.source).size > 8 * lanes or self._storage.instances > 1:
                    raise NotProved("only one limb of one instance can be made public")
                script.add(
                    Tell(s.name, place(s.source), lowest_bit if is_flag else lambda _, words: words[0])
                )
            case ir.Repeat():
                with script.loop(s.count, counter=s.counter):
                    self._block(s.body)
            case ir.Branch():
                equality = s.comparison in ("==", "!=")
                with script.unless(
                    s.left, "==" if equality else "<", s.right, s.comparison in ("!=", ">=")
                ) as test:
                    self._block(s.then)
                with script.otherwise(test):
                    self._block(s.otherwise)
            case ir.Compute():
                outputs, inputs = (tuple(map(place, refs)) for refs in (s.outputs, s.inputs))
                script.add(Compute(s.formula, outputs, inputs, self._storage))
            case ir.Run():
                self._require_strides(s)
                outputs, proof = tuple(map(place, s.outputs)), self._run(s.program, self._storage)
                script.add(Call(outputs, tuple(map(self._argument, s.inputs)), proof, in_place=False))
            case ir.Fold():
                if not self._folds:
                    raise NotProved("the manifest does not say where a fold keeps its results")
                results = [(place(ref), self._variable(ref)) for ref in s.outputs]
                buffers = [place(ir.Ref(name)) for name in s.buffers]
                fold(self._subject, script, s, results, buffers, self._storage, self._folds.pop(0), self._run)
            case ir.Copy():
                script.copy(place(s.target), place(s.source))
            case ir.Fill():
                script.fill(place(s.target), self._words(self._variable(s.target), s.values))
            case ir.Select():
                script.add(Move(place(s.target), tuple(map(place, (s.flag, s.if_set, s.if_clear))), _select))
            case ir.Logic():
                rule = functools.partial(_logic, s.operator)
                script.add(Move(place(s.target), tuple(map(place, s.operands)), rule))
            case ir.IsNegative():
                top = place(s.integer).part(place(s.integer).size - 8 * lanes, 8 * lanes)
                script.add(
                    Move(place(s.target), (top,), lambda t, words: [t.unary("sign", w) for w in words])
                )
            case ir.Lookup(vartime=True):
                self._lookup_vartime(s)
            case _:
                self._helper(s)

    def _lookup_vartime(self, s: ir.Lookup) -> None:
        """Each instance's index becomes public. A constant array is kept with the words of one instance."""
        instances, target, variable = (
            self._storage.instances,
            self._place(s.target),
            self._program.variables[s.array],
        )
        kind = self._variable(s.index)
        if kind.signed or 1 << kind.bits > (variable.length or 0):
            raise NotProved(f"an index may leave `{s.array}`")
        array, copies = self._place(ir.Ref(s.array)), instances
        if words := array.home.words[::instances]:
            array, copies = Place(Home(s.array, target.size // instances, 8 * len(words), None, words), 0), 1
        entries = []
        for instance in range(instances):
            name = f"index {len(self.script.orders)}"
            self.script.add(Tell(name, self._place(s.index).part(8 * instance, 8), lambda _, told: told[0]))
            entries.append(array.indexed(name, array.home.entry, array.home.entry))
        self.script.add(Move(target, tuple(entries), functools.partial(_own_words, copies)))

    def _require_strides(self, run: ir.Run) -> None:
        """A callee finds each lane's bytes, and each item, by its own buffer's size."""
        callee = self._programs[run.program]
        for name, given in zip((*callee.outputs, *callee.inputs), (*run.outputs, *run.inputs), strict=True):
            if isinstance(given, ir.Ref) and self._variable(given).size != callee.variables[name].size:
                raise NotProved(f"`{given.name}` is not of the size that {run.program} takes")

    def _helper(
        self,
        s: ir.IsZero
        | ir.Decode
        | ir.Encode
        | ir.DecodeInteger
        | ir.EncodeInteger
        | ir.Arithmetic
        | ir.Lookup,
    ) -> None:
        """Those on bytes take their stride as a constant, and those on elements their count."""
        place, variable = self._place, self._variable

        def part(ref: ir.Ref, offset: ir.Public) -> Place:
            if isinstance(offset, int):
                return place(ref).part(offset, place(ref).size - offset)
            # No word of a caller's buffer is followed, so a step need not be a whole entry.
            return place(ref).indexed(offset, 1, place(ref).size)

        def call(outputs: Sequence[Place], inputs: Sequence[Place], constants: int, *claim: Any) -> None:
            proof = helpers.proof(self._subject, self._storage, *claim)
            self.script.add(Call(tuple(outputs), tuple(inputs), proof, constants))

        match s:
            case ir.IsZero():
                call([place(s.target)], [place(s.element)], 1, helpers.is_zero, variable(s.element).field)
            case ir.Decode():
                claim = helpers.decode, variable(s.target).field, s.encoding, variable(s.buffer).size
                call([place(s.target), place(s.canonical)], [part(s.buffer, s.offset)], 2, *claim)
            case ir.Encode():
                claim = helpers.encode, variable(s.source).field, s.encoding, variable(s.buffer).size
                call([part(s.buffer, s.offset)], [place(s.source)], 2, *claim)
            case ir.DecodeInteger():
                about = variable(s.target).bits, s.little, variable(s.buffer).size
                call([place(s.target)], [part(s.buffer, s.offset)], 1, helpers.decode_integer, *about)
            case ir.EncodeInteger():
                about = variable(s.source).bits, s.little, variable(s.buffer).size
                call([part(s.buffer, s.offset)], [place(s.source)], 1, helpers.encode_integer, *about)
            case ir.Arithmetic():
                terms = tuple((factor, _entry(variable(ref))) for factor, ref in s.terms)
                sum_ = helpers.arithmetic, _entry(variable(s.target)), terms, s.constant, s.shift
                call([place(s.target)], [place(ref) for _, ref in s.terms], 0, *sum_)
            case ir.Lookup():
                array = ir.Ref(s.array)
                row, length = place(array), s.length or variable(array).length
                if s.length:
                    row = row.indexed(s.start, row.home.entry, s.length * row.home.entry)
                choice = helpers.lookup, variable(array).field, length, _entry(variable(s.index))
                call([place(s.target)], [row, place(s.index)], 0, *choice)
            case _:
                assert_never(s)


def _entry(integer: ir.Variable) -> ir.Variable:
    return ir.Variable("integer", bits=integer.bits, signed=integer.signed)


def _select(terms: Terms, flag: Sequence[Term], ones: Sequence[Term], zeros: Sequence[Term]) -> list[Term]:
    terms.masks.update(flag)
    pairs = enumerate(zip(ones, zeros, strict=True))
    return [terms.select(flag[word % len(flag)], one, zero) for word, (one, zero) in pairs]


def _own_words(copies: int, _: Terms, *entries: Sequence[Term]) -> list[Term]:
    """Each instance takes its words from its own entry, which has room for so many instances."""
    starts = range(0, len(entries[0]), copies)
    return [entry[at + instance % copies] for at in starts for instance, entry in enumerate(entries)]


def _logic(operator: str, terms: Terms, *flags: Sequence[Term]) -> list[Term]:
    if operator == "not":
        return [terms.binary("xor", word, terms.constant(-1)) for word in flags[0]]
    return [
        functools.reduce(functools.partial(terms.binary, operator), lane) for lane in zip(*flags, strict=True)
    ]
