"""Programs in four slots, and their straight-line kernels, do what the spec says."""

import random
from collections.abc import Sequence

import pytest

from lanegen.gen.errors import UserError
from lanegen.gen.field.dag import Product, evaluate
from lanegen.gen.field.flatten import flatten
from lanegen.gen.limb.interpret import Interpreter
from lanegen.gen.limb.interval import Interval, point
from lanegen.gen.pack.slots import is_square
from lanegen.gen.plan import Plan
from lanegen.gen.schedule.model import KernelSchedule, Schedule
from lanegen.gen.spec.load import load_spec
from lanegen.gen.unit.contracts import Runs
from lanegen.gen.unit.lane_type import LaneType, stored_type

from .formulas import formula, load, random_prime, sampled
from .oracle import check_plan, extreme_limbs, lower, recorded
from .programs import check_export, program, program_text, random_program

FOLDING = (2**255 - 19, 2**127 - 1, 2**130 - 5, 2**89 - 1, 2**221 - 3, 2**192 - 2**64 - 1)
TARGETS = ("avx2", "ifma", "c")
BOTH = ["single", "batch"]


def record_text(prime: int, sizes: Sequence[int], *entries: str, targets: str = "") -> str:
    """With a record `rN` for each size."""
    parts = ({f"r{n}": [f"c{i}" for i in range(n)]} for n in sizes)
    records = "".join(
        f'{name} = {{ over = "fp", parts = {own} }}\n' for p in parts for name, own in p.items()
    )
    return "\n".join(
        [f'format = 1\n[fields]\nfp = {{ modulus = "{prime:#x}" }}\n{records}{targets}', *entries]
    )


def random_body(rng: random.Random, prime: int, size: int) -> str:
    """A formula from two records and a lone element to a record and a lone element."""
    known = ["x", *(f"{name}[{i}]" for name in "ab" for i in range(size))]

    def total() -> str:
        factors = [1, 1, 1, 1, -1, -1, -1, 2, -2, 3, -7, 63, 121665, -121666, prime // 3]
        terms = [f"{rng.choice(factors)}*{rng.choice(known)}" for _ in range(rng.choice([1, 1, 2, 2, 3, 6]))]
        return f"({' + '.join(terms + [str(rng.randrange(prime))] * (rng.random() < 0.1))})"

    lines = []
    for i in range(rng.choice([0, 1, 2, 3, 4])):
        first = total()
        lines.append(f"v{i} = " + rng.choice([f"{first}^2", f"{first}*{total()}", f"64*(64*{first} + x)"]))
        known += [f"v{i}"] * 4
    results = [rng.choice([total(), rng.choice(known), rng.choice(known), "0"]) for _ in range(size)]
    return "\n".join([*lines, f"return r{size}({', '.join(results)}), {rng.choice(known)}"])


def caller(size: int) -> str:
    body = f"""\
a, b, x, ok = decode(s, r{size}, r{size}, fp)
t: r{size}[3]
t[0], t[1] = a, r{size}({", ".join(str(i - 1) for i in range(size))})
t[2], x = f(a, b, x)
a, x = f(lookup(t, wrap(decode_integer(s, size=1), int[3])), select(ok, t[2], b), x)
encode(r, a, t[2], x, select(b == 0 and 0 != a, 1, 2))"""
    return program("main", f"s:bytes[{2 * size + 1}*fp]", f"r:bytes[{2 * size + 2}*fp] ok:flag", body, BOTH)


def with_decisions(plan: Plan, kernel: str, decisions: dict[str, str]) -> Plan:
    """Lowers the same exports again, with only these decisions given."""
    target = plan.module.target.name
    schedule = Schedule(target, {kernel: KernelSchedule(plan.entries[kernel][0], decisions, {})}, "mine.toml")
    return lower(plan.module.spec, target, list(plan.module.exports), schedule)


def limb_places(type_: LaneType) -> list[list[list[list[int]]]]:
    """By instance, coefficient and copy: the word of each limb, as the manifest has it."""
    shape = type_.placement()
    run, stride = shape["run"], shape["stride"]
    return [
        [
            [[ends[k // run] + k % run * stride for k in range(type_.rep.limbs)] for ends in copies]
            for copies in item
        ]
        for item in shape["places"]
    ]


def check_kernels(plan: Plan, name: str, rng: random.Random) -> None:
    """On limbs at the ends of what the storage allows, which no program's input would bring about."""
    module, source = plan.module, plan.module.spec.formulas[name]
    storages = {contract.storage for contract in module.contracts.values() if isinstance(contract, Runs)}
    for storage in sorted(storages, key=lambda storage: storage.name):
        rep, unit = storage.rep, 4 if storage.halves else 8
        types = {
            n: stored_type(module.spec, f, storage) for n, f in {**source.outputs, **source.inputs}.items()
        }
        buffers = {variable: bytearray(type_.bytes) for variable, type_ in types.items()}

        def read(variable: str, places: Sequence[int]) -> int:
            words = (buffers[variable][unit * at : unit * (at + 1)] for at in places)  # noqa: B023
            limbs = [point(int.from_bytes(word, "little", signed=True)) for word in words]
            own = types[variable].storage  # noqa: B023
            assert all(map(Interval.within, limbs, own.bounds))
            assert own.rep.weighed(limbs).within(own.value_bounds)
            return own.rep.weighed(limbs).low * pow(2, -own.rep.scale_bits, own.rep.prime) % own.rep.prime

        def elements(variable: str) -> list[tuple[int, ...]]:
            items = limb_places(types[variable])  # noqa: B023
            values = [[{read(variable, places) for places in copies} for copies in item] for item in items]
            return [tuple(only for (only,) in item) for item in values]

        for variable in source.inputs:
            own = types[variable].storage
            for copies in (copies for item in limb_places(types[variable]) for copies in item):
                limbs = extreme_limbs(rng, own.bounds, own.value_bounds, rep.exact_radix)
                for at, limb in (pair for places in copies for pair in zip(places, limbs, strict=True)):
                    buffers[variable][unit * at : unit * (at + 1)] = limb.to_bytes(
                        unit, "little", signed=True
                    )
        given = {variable: elements(variable) for variable in source.inputs}
        kernel, dag = plan.programs.kernel(source, storage), flatten(plan.module.spec, source)
        Interpreter(module.target.lanes, module.functions()).call(kernel, *buffers.values())
        for i, results in enumerate(zip(*map(elements, source.outputs), strict=True)):
            expected = evaluate(dag, {variable: items[i] for variable, items in given.items()})
            assert results == tuple(expected.values()), kernel


@pytest.mark.parametrize("seed", sampled(range(1, 81), 8))
def test_random_formulas_on_records(seed):
    rng, target = random.Random(seed), TARGETS[seed % 5 % 3]
    prime, size = rng.choice(FOLDING) if seed % 3 else random_prime(rng), rng.choice([2, 3, 4, 4, 4, 5])
    body = formula(random_body(rng, prime, size), f"a:r{size} b:r{size} x", ())
    radix = None if seed % 3 else rng.choice([None, 20, 48 if target == "ifma" else 30])
    spec = load(record_text(prime, [size], body, caller(size)), targets=[target], radix=radix)
    plan = lower(spec, target, ["main", "main_batch"])
    inline = {"code": "inline"} if target == "c" else {"storage": "slots"}
    if not inline.items() <= plan.entries["programs"][1].made.items():
        plan = with_decisions(plan, "programs", inline)
    check_export(plan, "main", rng, alias=True)
    check_export(plan, "main_batch", rng, plan.module.target.lanes + 1)
    for _ in range(4):
        check_kernels(plan, "f", rng)


@pytest.mark.parametrize("seed", sampled(range(12), 1))
def test_a_schedule_can_put_any_program_in_slots(seed):
    rng, target = random.Random(seed), TARGETS[seed % 2]
    spec = load(random_program(rng, rng.choice([*FOLDING[1:4], random_prime(rng)])), targets=[target])
    plan = lower(spec, target, ["main", "main_batch"])
    assert plan.entries["programs"][1].made["storage"] == "rows"
    plan = with_decisions(plan, "programs", {"storage": "slots"})
    check_export(plan, "main", rng)
    check_export(plan, "main_batch", rng, plan.module.target.lanes + 1)


@pytest.mark.parametrize(
    ("prime", "field", "storage"),
    [(2**127 - 1, "fp", "slots"), (2**127 - 1, "fp2", "rows"), (2**127 + 29, "fp", "rows")],
)
def test_slots_are_for_folding_primes_and_not_for_towers(prime, field, storage):
    body = f"x, _ = decode(a, {field})\nencode(r, x*x)"
    text = program_text(prime, program("main", f"a:bytes[{field}]", f"r:bytes[{field}]", body, ["single"]))
    assert lower(load(text), "avx2", ["main"]).entries["programs"][1].made["storage"] == storage


def test_only_single_instances_use_narrow_vectors():
    body = formula("return r4(a[0]*b[1], a[1]^2, x, 1), x", "a:r4 b:r4 x", ())
    plan = lower(load(record_text(2**127 - 1, [4], body, caller(4))), "ifma", ["main_batch"])
    lanes = {name: function.lanes for name, function in plan.module.functions().items()}
    assert (lanes["main_batch"], lanes["kernel_f_each"], lanes["kernel_f_across_256"]) == (8, 8, 4)


@pytest.fixture(scope="module", params=["avx2", pytest.param("ifma", marks=pytest.mark.full)])
def curve(request) -> Plan:
    return lower(load_spec("curve25519"), request.param, ["x25519", "ed_mul"])


def round_shapes(plan: Plan, name: str) -> list[str]:
    """A letter for each distinct product of each round: a square, or any other."""
    packed = next(
        p.packed for key, p in plan.module.packings.items() if key.startswith(f"kernel_{name}_across")
    )
    rounds = [[packed.dag.nodes[node] for node in set(round_.nodes)] for round_ in packed.rounds]
    assert all(isinstance(node, Product) for nodes in rounds for node in nodes)
    return ["".join(sorted("S" if is_square(node) else "M" for node in nodes)) for nodes in rounds]


def test_the_edwards_formulas_take_two_full_rounds_and_the_doubling_begins_with_squares(curve):
    assert round_shapes(curve, "ed_double") == ["SSSS", "MMMM"]
    assert round_shapes(curve, "ed_add") == ["MMMM", "MMMM"]


def test_the_ladders_small_constant_rides_in_its_round_of_squares(curve):
    assert round_shapes(curve, "ladder_turn") == ["MMSS", "MSS", "MMM"]


@pytest.mark.parametrize("name", ["ed_double", "ed_add", "ladder_turn"])
def test_the_curves_kernels_take_limbs_at_their_limits(curve, name):
    rng = random.Random(name)
    for _ in range(10):
        check_kernels(curve, name, rng)


def test_rounds_replay_and_can_be_edited():
    body = formula("return r4(a[0]*b[0], a[1]*b[1], a[2]*b[2], x), x", "a:r4 b:r4 x", ())
    plan = lower(load(record_text(2**127 - 1, [4], body, caller(4))), "avx2", ["main"])
    again = lower(plan.module.spec, "avx2", ["main"], recorded(plan))
    assert again.module.packings == plan.module.packings
    edited = with_decisions(plan, "kernel_f_across", {"products 1": "a[1]*b[1]"})
    assert round_shapes(edited, "f") == ["M", "MM"]
    check_export(edited, "main", random.Random(0))
    with pytest.raises(UserError, match=r"programs: storage: .*possible: rows, slots"):
        with_decisions(plan, "programs", {"storage": "sliced"})


NARROW = formula("return a[0]*b[1] - 3*a[1]^2", "a:r2 b:r2", ["8x1", "4x1", "2x2", "2x2x1", "1x4x1", "1x2x2"])


@pytest.mark.parametrize("prime", [2**127 - 1, 2**127 + 29])
def test_ifma_has_the_layouts_of_four_lanes_only_when_asked(prime):
    def kernels(stated: str, **options) -> Plan:
        return lower(
            load(record_text(prime, [2], NARROW, targets=f"[targets]\n{stated}"), **options), "ifma", ["f"]
        )

    assert "f_4x1" not in kernels("ifma = {}\navx2 = {}").module.exports
    assert "f_2x2x1" in kernels("ifma = {}\navx2 = {}", layout="2x2x1", targets=["ifma"]).module.exports
    plan = kernels("ifma = { narrow = true }")
    assert load(plan.module.spec.resolved).narrow
    assert [plan.module.exports[name].function.lanes for name in ("f_8x1", "f_4x1", "f_1x2x2")] == [8, 4, 4]
    check_plan(plan)


@pytest.mark.parametrize("targets", ["avx2 = { narrow = true }", 'ifma = { narrow = "yes" }'])
def test_narrow_is_a_truth_value_for_ifma(targets):
    with pytest.raises(UserError, match=r"narrow: this is true or false, and only for ifma"):
        load(record_text(127, [], targets=f"[targets]\n{targets}"))
