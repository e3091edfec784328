"""Runs lowered functions on the limb interpreter, and compares them with the field DAG."""

import random
from collections.abc import Sequence
from dataclasses import replace

from lanegen.gen.field.dag import evaluate
from lanegen.gen.field.flatten import flatten
from lanegen.gen.limb.interpret import Interpreter
from lanegen.gen.limb.interval import Interval, point, total
from lanegen.gen.limb.number import Representation, position
from lanegen.gen.pipeline import make_plan
from lanegen.gen.plan import Plan
from lanegen.gen.schedule.model import KernelSchedule, Schedule
from lanegen.gen.spec.load import load_spec
from lanegen.gen.spec.model import Spec
from lanegen.gen.unit.lane_type import LaneType
from lanegen.gen.unit.module import Export

Elements = list[tuple[int, ...]]


def lower(spec: Spec, target: str, only: Sequence[str] = (), schedule: Schedule | None = None) -> Plan:
    if target not in spec.radices:
        extensions = load_spec("3", targets=[target]).extensions
        spec = replace(spec, radices={**spec.radices, target: None}, extensions=extensions)
    plan = make_plan(spec, target, schedule, reschedule=False)
    for operation in plan.select(only):
        plan.lower(operation)
    plan.finish()
    return plan


def recorded(plan: Plan) -> Schedule:
    """The decisions that were made, without counts."""
    kernels = {name: KernelSchedule(mark, made.made, {}) for name, (mark, made) in plan.entries.items()}
    return Schedule(plan.module.target.name, kernels, "mine.toml")


def check_plan(plan: Plan, seed: int = 0, trials: int = 2) -> None:
    module, rng = plan.module, random.Random(seed)
    interpreter = Interpreter(module.target.lanes, module.functions())
    for name, export in module.exports.items():
        for trial in range(trials if export.kind != "program" else 0):
            _check(plan, interpreter, name, export, rng, alias=trial % 2 == 1)


def extreme_limbs(rng: random.Random, bounds: Sequence[Interval], whole: Interval, radix) -> list[int]:
    """From the top down, each limb at or near an end of the range that `whole` still leaves it."""
    style = rng.choice(["low", "high", "ends", "ends", "any", "small"])
    limbs: list[int] = []
    for k in reversed(range(len(bounds))):
        below = total(bound.scaled(1 << position(radix, i)) for i, bound in enumerate(bounds[:k]))
        low, high = whole.minus(below).exact_shifted(position(radix, k)).meet(bounds[k])
        near_zero = min(max(rng.choice([-1, 0, 0, 1]), low), high)
        picks = {"low": low, "high": high, "ends": rng.choice([low, high]), "small": near_zero}
        limbs.insert(0, picks.get(style, rng.randint(low, high)))
        whole = whole.minus(point(limbs[0] << position(radix, k)))
    return limbs


def _element(rng: random.Random, p: int) -> int:
    power = 1 << rng.randrange(p.bit_length())
    ones = (1 << p.bit_length() - 1) - 1
    edges = [0, 1, 2, p - 1, p - 1, p - 2, p // 2, p // 2 + 1, power, power - 1, p - power, ones]
    return rng.choice(edges) % p if rng.random() < 0.6 else rng.randrange(p)


def _limb_bounds(rep: Representation) -> list[Interval]:
    return list(rep.register_bounds) * rep.spread


def _word_bytes(type_: LaneType) -> int:
    return type_.placement().get("word_bytes", 8)


def _limb_places(type_: LaneType) -> list[list[list[list[int]]]]:
    """For each instance, coefficient and copy, the byte offset of each limb."""
    placement = type_.placement()
    run, stride, unit = placement["run"], placement["stride"], _word_bytes(type_)

    def offsets(first: int) -> list[int]:
        return [unit * (first + k // run + k % run * stride) for k in range(run * type_.rep.spread)]

    return [[[offsets(copy[0]) for copy in copies] for copies in item] for item in placement["places"]]


def _unscaled(rep: Representation, limbs: Sequence[int]) -> int:
    whole = sum(limb << rep.position(k) for k, limb in enumerate(limbs))
    assert rep.value_bounds.low <= whole <= rep.value_bounds.high
    return whole * pow(2, -rep.scale_bits, rep.prime) % rep.prime


def _random_lanes(rng: random.Random, type_: LaneType) -> bytearray:
    data, rep, unit = bytearray(type_.bytes), type_.rep, _word_bytes(type_)
    for item in _limb_places(type_):
        for copies in item:
            limbs = extreme_limbs(rng, _limb_bounds(rep), rep.value_bounds, rep.exact_radix)
            for offsets in copies:
                for offset, limb in zip(offsets, limbs, strict=True):
                    data[offset : offset + unit] = limb.to_bytes(unit, "little", signed=limb < 0)
    return data


def _read_lanes(data: bytearray, type_: LaneType) -> Elements:
    def read(offsets: list[int]) -> int:
        signed = type_.rep.radix < 64
        limbs = [
            int.from_bytes(data[at : at + _word_bytes(type_)], "little", signed=signed) for at in offsets
        ]
        assert all(map(Interval.within, map(point, limbs), _limb_bounds(type_.rep)))
        return _unscaled(type_.rep, limbs)

    def agreed(copies: list[list[int]]) -> int:
        (value,) = set(map(read, copies))
        return value

    return [tuple(map(agreed, item)) for item in _limb_places(type_)]


def _check(plan: Plan, interpreter: Interpreter, name: str, export: Export, rng: random.Random, alias: bool):
    spec = export.view(plan.module.spec)
    p, width = spec.prime, 8 * spec.words
    pointers = [parameter for parameter in export.parameters if parameter.field]
    types = [parameter.type for parameter in pointers if parameter.type]
    count = types[0].layout.instances if types else 1
    if export.kind == "array":
        count = plan.module.target.lanes + rng.choice([0, 0, 1, 3])
    unscale = pow(2, -8 * width, p) if export.details.get("form") == "mont" else 1
    if export.kind == "kernel":  # for raw parameters
        unscale = pow(2, -types[0].rep.scale_bits, p)

    def read(parameter, data: bytearray) -> Elements:
        if parameter.type:
            return _read_lanes(data, parameter.type)
        size = spec.fields[parameter.field].size
        values = [int.from_bytes(data[i : i + width], "little") for i in range(0, len(data), width)]
        assert parameter.contents or max(values) < p, name
        return [tuple(v * unscale % p for v in values[i : i + size]) for i in range(0, len(values), size)]

    def fill(parameter) -> bytearray:
        if parameter.type:
            return _random_lanes(rng, parameter.type)
        limit = 1 << 8 * width if parameter.contents else p
        values = (_element(rng, limit) for _ in range(count * spec.fields[parameter.field].size))
        return bytearray(b"".join(value.to_bytes(width, "little") for value in values))

    buffers = {parameter: fill(parameter) for parameter in pointers}
    outputs, inputs = ([x for x in pointers if x.role == role] for role in ("out", "in"))
    twins = [x for x in inputs if (x.field, x.type) == (outputs[0].field, outputs[0].type)]
    if alias and twins:
        buffers[outputs[0]] = buffers[rng.choice(twins)]
    given = {parameter.name: read(parameter, buffers[parameter]) for parameter in inputs}
    interpreter.call(name, *(buffers.get(parameter, count) for parameter in export.parameters))
    results = {parameter.name: read(parameter, buffers[parameter]) for parameter in outputs}
    if "formula" not in export.details:
        assert results["r"] == given["a"], name
        return
    source = spec.formulas[export.details["formula"]]
    dag = flatten(spec.over(source.first_field), source)
    for i in range(count):
        expected = evaluate(dag, {variable: elements[i] for variable, elements in given.items()})
        assert {variable: elements[i] for variable, elements in results.items()} == expected, (name, i)
