"""The parts of the proof of programs, each against plain arithmetic on random cases."""

import itertools
import math
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest

from lanegen.gen.program import ir
from lanegen.gen.spec.load import load_spec
from lanegen.harness.errors import NotProved
from lanegen.harness.prove.algebra import Algebra
from lanegen.harness.prove.contracts import Blocks, Enters, Folds, Storage
from lanegen.harness.prove.forms import Atom, Atoms, plus, times
from lanegen.harness.prove.programs.helpers import word_tested_for_zero
from lanegen.harness.prove.programs.invariants import Invariant, State
from lanegen.harness.prove.programs.ledger import FRAME, Ledger, Unknowns
from lanegen.harness.prove.programs.reference import Reference
from lanegen.harness.prove.programs.schemes import COUNT, array_script, entry_script, fold
from lanegen.harness.prove.programs.script import Home, Place, Script
from lanegen.harness.prove.programs.values import Values
from lanegen.harness.prove.residues import Residues
from lanegen.harness.prove.terms import Terms, signed

PRIME = 2**61 - 1
SINGLE, EACH = Storage("single", 4, 1, 28, {}), Storage("each", 4, 4, 28, {})
PLACES = {
    name: 4096 * i for i, name in enumerate(["verdict", "latest", "total", "combined", "parts", "zeros"])
}
PLACES |= {"result 0": 1 << 16, "copy 0": 0, "copy 1": 4096}


def value(form, point):
    return sum(c * math.prod(point[atom] for atom in monomial) for monomial, c in form.items())


def calls(script, n):
    """Runs a script for one count. Gives each call with its arguments, and all that it touched besides."""
    terms = Terms()
    state = State({COUNT: (None, {(): n} if n else {})})
    reference = Reference(script, terms, Values(terms), Unknowns(terms), state)
    made, number = [], reference.run(0)[0]
    while number < len(script.orders):
        call = script.orders[number]
        arguments = [
            reference.span(a) if isinstance(a, Place) else terms.value(reference.public(a))
            for a in (*call.outputs, *call.inputs)
        ]
        made.append((call.prove, *arguments))
        number, asked = reference.run(number + 1)
        assert asked is None
    return made, list(reference.spans)


@pytest.mark.parametrize("wide", [None, 16])
@pytest.mark.parametrize("n", [*range(14), 16, 21, 47])
def test_the_scheme_of_an_array_takes_each_item_once(n, wide):
    script = array_script(Blocks(4, PLACES, wide), [16, 24], 1, n % 4, lambda items: items)
    made, touched = calls(script, n)
    first, rest = divmod(n, wide or 64)
    assert [call[0] for call in made] == [wide] * first + [4] * -(-rest // 4)
    for home, size in zip(script.parameters, (16, 24), strict=False):
        spans = [span for span in (*(a for call in made for a in call[1:]), *touched) if span.home is home]
        assert [at for span in spans for at in range(span.offset, span.offset + span.size)] == [
            *range(n * size)
        ]


@pytest.mark.parametrize("n", range(14))
def test_the_scheme_of_a_batch_takes_each_instance_once(n):
    program = load_spec(str(Path(__file__).with_name("programs.toml")), name="t").programs["power"]
    script = entry_script(None, program, Enters((EACH, SINGLE), PLACES), True, 0, lambda _, storage: storage)
    made, _ = calls(script, n)
    for position, size in ((1, 20), (3, 20), (4, 3)):
        items = [call[position].offset / size + lane for call in made for lane in range(call[0].instances)]
        assert items == [*range(n)]


@pytest.mark.parametrize("n", [1, 3, 6, 11])
def test_the_scheme_of_a_padded_batch_runs_its_last_instances_in_copies(n):
    program = load_spec(str(Path(__file__).with_name("programs.toml")), name="t").programs["power"]
    buffers = [name for name in (*program.outputs, *program.inputs) if program.variables[name].size]
    places = PLACES | {f"copy {name}": (32 + i) << 12 for i, name in enumerate(buffers)}
    script = entry_script(None, program, Enters((EACH, SINGLE), places), True, n % 4, lambda _, used: used)
    made, _ = calls(script, n)
    *whole, first, second, (storage, result, _, *copies), back = made
    assert len(whole) == n // 4 and storage is EACH and copies == [first[1], second[1]]
    assert (back[2].home, back[2].offset) == (result.home, 0)
    for span, size in ((first[2], 20), (second[2], 3), (back[1], 20)):
        assert (span.offset, span.size) == (n // 4 * 4 * size, n % 4 * size)


@pytest.mark.parametrize("n", [*range(40), 100])
def test_the_scheme_of_a_fold_takes_each_item_once_and_combines_each_result(n):
    script, statement = Script(), ir.Fold((), "group", "combine", (), COUNT, 3)
    result, items = script.parameter("result", 32), script.parameter("items", 8)
    outputs = [(result, ir.Variable("flag"))]
    fold(
        SimpleNamespace(),
        script,
        statement,
        outputs,
        [items],
        SINGLE,
        Folds(EACH, PLACES),
        lambda *task: task,
    )
    made, _ = calls(script, n)
    groups = [(storage.instances, *rest) for (name, storage), _, *rest in made if name == "group"]
    assert all(1 <= size <= 3 for _, _, size in groups)
    taken = [
        span.offset // 8 + item
        for lanes, span, size in groups
        if span.home is items.home
        for item in range(lanes * size)
    ]
    assert taken == [*range(n)] and (n or [span.home.name for _, span, _ in groups] == ["zeros"])
    assert len(made) - len(groups) == sum(lanes for lanes, _, _ in groups) - 1


@pytest.mark.parametrize("seed", range(20))
def test_an_invariant_covers_each_state_and_keeps_what_they_share(seed):
    rng, unknowns = Random(seed), itertools.count(1)
    points = [
        {"i": rng.randrange(3), "j": rng.randrange(3) * 8, ("noise",): rng.randrange(9)} for _ in range(8)
    ]
    for point in points:
        point["rsi",] = 96 * point["i"] + 5
    states = [State({key: (None, {(): x} if x else {}) for key, x in point.items()}) for point in points]
    invariant = Invariant(states[0])
    for state in states:
        invariant.cover(state, unknowns.__next__)
    forms = {key: form for key, (_, form) in invariant.state.scalars.items()}
    assert ("rsi",) in forms and not any(invariant.cover(state, unknowns.__next__) for state in states)
    for point in points:
        chosen = {unknown: point[key] for unknown, key in invariant._unknowns.items()}
        assert all(value(form, chosen) == point[key] for key, form in forms.items())


def test_a_ledger_never_takes_two_orders_of_accesses_for_one_if_some_indices_tell_them_apart():
    terms = Terms()
    values, unknowns, home = Values(terms), Unknowns(terms), Home("array", 8, 16, 0)
    indices = [terms.zero, terms.undefined(), terms.undefined()]
    behaviours = {}
    for moves in itertools.chain.from_iterable(
        itertools.product(itertools.permutations(range(3), 2), repeat=length) for length in range(4)
    ):
        ledger = Ledger(terms, values, unknowns)
        for target, source in moves:
            ledger.write((FRAME, indices[target], 0), home, ledger.read((FRAME, indices[source], 0), home))
        outcomes = []
        for entries in itertools.product([0], range(3), range(3)):
            memory = [0, 1, 2]
            for target, source in moves:
                memory[entries[target]] = memory[entries[source]]
            outcomes.append(memory)
        assert behaviours.setdefault(frozenset(ledger.writes.items()), outcomes) == outcomes


@pytest.mark.parametrize("seed", range(10))
def test_normal_forms_of_words_keep_their_values(seed):
    rng, terms = Random(seed), Terms()
    leaves = [terms.undefined() for _ in range(3)]
    made = [*leaves, *map(terms.constant, (-1, 1, 255, 96))]
    for _ in range(200):
        a, b, c = (rng.choice(made[: rng.choice((7, 30, 300))]) for _ in range(3))
        made.append(terms.binary(rng.choice(("and", "or", "xor", "add", "sub", "mul")), a, b))
        made.append(
            rng.choice((terms.select(a, b, c), terms.unary(rng.choice(("shl", "sar", "mask")), a, 63)))
        )
    values = Values(terms)
    pairs = [(term, form(term)) for term in made for form in (values.bitwise, values.normal)]
    assert sum(a != b for a, b in pairs) > 20
    found = terms.evaluate(range(len(terms.nodes)), {leaf: signed(rng.getrandbits(64)) for leaf in leaves})
    assert all(found[a] == found[b] for a, b in pairs)


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(n, marks=pytest.mark.full) for n in range(2, 10))])
def test_a_residue_has_the_value_of_its_form(seed):
    rng, atoms, point = Random(seed), Atoms(), []

    def linear():
        return {(): 3, **{(atom,): rng.randrange(1, 9) for atom in rng.sample(range(len(point)), 2)}}

    for number in range(12):
        form = linear() if number > 3 else {}
        definition = (
            (plus(form, times(linear(), linear())) if number % 2 else form, rng.choice((0, 5)))
            if form
            else None
        )
        atoms.new(Atom(0, 1, definition))
        point.append(
            value(definition[0], point) * pow(2, -definition[1], PRIME) if form else rng.randrange(PRIME)
        )
    form = plus(times(linear(), linear()), times(linear(), linear()))
    algebra = Algebra(PRIME)
    variables = [algebra.variable() for _ in range(4)]
    residue = algebra.expanded(Residues(atoms, algebra, variables.__getitem__).of(form).form)
    assert all(atom < 4 for monomial in residue for atom in monomial)
    assert (value(residue, point) - value(form, point)) % PRIME == 0


def test_named_polynomials_are_equal_just_if_their_values_are():
    algebra = Algebra(PRIME)
    a, b, c = (algebra.variable() for _ in range(3))
    x, y = a * b + c, b * c + algebra(3)
    assert not ((x + y) * (x + y) - x * x - y * y - x * y * 2).form
    assert algebra.equal((a * b) * c, a * (b * c)) and not algebra.equal((a * b) * c, a * (b * b))
    assert algebra.equal(algebra.inverse(x * 2) * 2, algebra.inverse(x))
    assert not algebra.equal(algebra.inverse(x), algebra.inverse(y))
    assert algebra.equal(algebra.inverse((a * b) * c * 3) * 3, algebra.inverse(a * (b * c)))
    assert not algebra.equal(algebra.inverse((a * b) * c), algebra.inverse(a * (b * b)))
    assert algebra.variables((x * x * a).form) == {0, 1, 2} and algebra.variables((y * y).form) == {1, 2}


def test_a_comparison_is_not_taken_for_a_test_of_a_difference_for_zero():
    """The borrow of a - b - 1 is set for all a <= b, and not only where the word a - b is zero."""
    terms = Terms()
    a, b = (terms.intern(("input", (), number)) for number in range(2))

    def tested(*words):
        flag = terms.binary("sub", terms.zero, terms.subtract_words(*words)[1])
        return word_tested_for_zero(terms, flag, 2**64 - 1, 2**61 - 1)

    assert tested(a, terms.constant(1), terms.zero) == a
    with pytest.raises(NotProved, match="not modelled"):
        tested(a, b, terms.constant(1))
