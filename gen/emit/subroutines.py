"""The manifest's claims about subroutines, and about how programs keep their variables."""

import hashlib
from dataclasses import replace
from typing import Any

from ..backend.common.built import Built
from ..backend.common.names import Names
from ..limb.interval import Interval, signed
from ..lower.programs.integers import limb_bounds
from ..program.ir import Variable
from ..program.stretches import callable_programs
from ..spec.model import Formula
from ..spec.syntax import Call, Name
from ..unit.contracts import Blocks, Combines, Contract, Enters, Fused, Limits, Places, Reduced, Round, Runs
from ..unit.lane_type import LaneType, stored_type
from ..unit.storage import Storage


def type_entry(type_: LaneType) -> dict[str, Any]:
    rep = type_.rep
    return {
        "field": type_.field,
        "layout": type_.layout.name,
        "instances": type_.layout.instances,
        "words": type_.bytes // 8,
        "radix": rep.radix,
        "limbs": rep.limbs,
        **({"positions": list(rep.positions)} if rep.folds else {}),
        "scale_bits": rep.scale_bits,
        "limb_bounds": [
            list(b) for b in (type_.storage.bounds if rep.spread == 1 else rep.limb_bounds(rep.value_bounds))
        ],
        "value_bounds": [hex(bound) for bound in type_.storage.value_bounds],
        **type_.placement(),
    }


class Subroutines:
    """`entries` are by symbol. They name `storages` and `types`."""

    def __init__(self, built: Built, names: Names) -> None:
        self._built, self._spec = built, built.module.spec
        self._programs = callable_programs(self._spec.programs)
        self.types: dict[str, dict[str, Any]] = {}
        self.storages: dict[str, dict[str, Any]] = {}
        titled = names.titled(built.module)
        self.entries = {
            titled.symbol(name): self._entry(name, contract)
            for name, contract in sorted(built.module.contracts.items())
            if built.costs and name in built.functions
        }

    def _entry(self, name: str, contract: Contract) -> dict[str, Any]:
        assert self._built.costs
        start = self._built.costs.frame_start(name)

        def placed(places: Places) -> dict[str, int]:
            return {key: start + at for key, at in places.items()}

        match contract:
            case Runs(program, storage, places, fold_rooms, word_powers, abreast):
                fields = {v.field for v in self._programs[program].variables.values() if v.field}
                entry = {"kind": "program", "program": program, "storage": self._storage(storage, fields)}
                rooms = [
                    {"sliced": f.sliced and self._storage(f.sliced, fields), "places": placed(f.places)}
                    for f in fold_rooms
                ]
                extra = {"folds": rooms} if fold_rooms else {}
                powers = {"word_powers": list(word_powers)} if word_powers else {}
                shared = abreast and {"sliced": self._storage(abreast.sliced, fields), "least": abreast.least}
                lanes = {"abreast": shared} if shared else {}
                return {**entry, "places": placed(places), **extra, **powers, **lanes}
            case Enters(storages, places, padded_from):
                used = [self._storage(storage, set()) for storage in storages]
                padding = {"padded_from": padded_from} if padded_from else {}
                return {"kind": "entry", "storages": used, "places": placed(places), **padding}
            case Blocks(lanes, places, wide):
                first = {"wide": wide} if wide else {}
                return {"kind": "blocks", "lanes": lanes, "places": placed(places), **first}
            case Fused(formula):
                return {"kind": "fused", **_wiring(formula)}
            case Reduced(operation, storages, scales):
                entries = (type_entry(self._element(s)) for s in storages)
                types = [
                    self._named(e | {"scale_bits": bits}) for e, bits in zip(entries, scales, strict=True)
                ]
                return {"kind": "reduced", "operation": operation, "types": types}
            case Combines(shape, prime, shift):
                *factors, terms = (
                    [*map(hex, (*x.coefficients, x.constant))] for x in (*shape.factors, shape.terms)
                )
                return {
                    "kind": "words",
                    "field": next(
                        base for base in self._spec.bases if self._spec.fields[base].prime == prime
                    ),
                    "operands": [[*pair] for pair in zip(shape.sizes, map(hex, shape.limits), strict=True)],
                    "factors": factors,
                    "terms": terms,
                    "shift": shift,
                    "wraps": shape.wraps,
                }
            case Round():
                types = [self._named(self._round_type(contract, limits)) for limits in contract.limits]
                if contract.reduced:
                    return {"kind": "reduced", "operation": contract.operation, "types": types}
                extra_ = {"tidied": list(contract.tidied), "wraps": contract.wraps} if contract.tidied else {}
                return {"kind": contract.operation, "types": types, **extra_}

    def _storage(self, storage: Storage, fields: set[str]) -> str:
        lanes = storage.rep.target.lanes
        radix = limb_bounds(Variable("integer", bits=4096))[0].high.bit_length()
        name = f"{storage.name}_{64 * lanes}"
        entry = self.storages.setdefault(name, {"lanes": lanes, "integer_radix": radix, "types": {}})
        for field in sorted({self._spec.base, *fields} - entry["types"].keys()):
            entry["types"][field] = self._named(type_entry(stored_type(self._spec, field, storage)))
        return name

    def _element(self, storage: Storage) -> LaneType:
        """Of the prime field that the storage is for."""
        base = next(base for base in self._spec.bases if self._spec.fields[base].prime == storage.rep.prime)
        return stored_type(self._spec, base, storage)

    def _round_type(self, contract: Round, limits: Limits) -> dict[str, Any]:
        storage, rep = contract.storage, contract.storage.rep
        storage = replace(storage, kind="sliced") if limits.wide and storage.paired else storage
        entry = type_entry(self._element(storage))
        if storage.rows:
            unit = 4 if storage.halves and not limits.wide else 8
            words = storage.size(limits.wide) // unit
            places = [[[[i * words] * 2]] for i in range(contract.count)]
            entry |= {"instances": len(places), "words": words * len(places), "word_bytes": unit}
            entry |= {"places": places}
        else:
            entry["words"] = storage.size(limits.wide) // (4 if storage.paired else 8)
        count = len(limits.limbs)
        if "positions" in entry:
            entry["positions"] = [rep.position(k) for k in range(count)]
        return entry | {
            "limbs": count,
            "run": storage.vectors() if storage.paired else count,
            "scale_bits": rep.scale_bits * (2 if limits.wide else 1),
            "limb_bounds": _runs([limb.meet(signed(64)) for limb in limits.limbs]),
            "value_bounds": [hex(bound) for bound in limits.whole],
        }

    def _named(self, entry: dict[str, Any]) -> str:
        name = f"{entry['field']}_{hashlib.sha256(repr(entry).encode()).hexdigest()[:8]}"
        self.types[name] = entry
        return name


def _runs(bounds: list[Interval]) -> list[list[int]]:
    """The last bound that is listed holds for the limbs above it too."""
    while len(bounds) > 1 and bounds[-1] == bounds[-2]:
        bounds.pop()
    return [list(bound) for bound in bounds]


def _wiring(formula: Formula) -> dict[str, Any]:
    steps = []
    for assignment in formula.body.assignments:
        call = assignment.values[0]
        assert isinstance(call, Call)
        inputs = [argument.name for argument in call.arguments if isinstance(argument, Name)]
        steps.append([call.formula, list(assignment.names), inputs])
    return {"outputs": list(formula.outputs), "inputs": list(formula.inputs), "steps": steps}
