"""What a known answer of a procedure states, and the counts that follow from its buffers."""

import struct
from collections.abc import Mapping

from ..place import Place
from .model import Export, Parameter


def keys_of(export: Export, place: Place) -> tuple[list[Parameter], list[Parameter]]:
    """The inputs and the outputs."""
    inputs, outputs = ([p for p in export.parameters if p.role == role] for role in ("in", "out"))
    implied = {parameter.per for parameter in (*inputs, *outputs)}
    for parameter in export.parameters:
        is_known = parameter.name in implied if parameter.role == "count" else parameter.size > 0
        if parameter.role == "both" or not (is_known or parameter.role == "work"):
            raise place.error(f"{export.name} cannot have known answers, for its parameter {parameter.name}")
    return inputs, outputs


def counts_of(export: Export, buffers: Mapping[str, bytes], place: Place) -> dict[str, int]:
    """Refuses a buffer of the wrong length, which the C would overrun."""
    counts: dict[str, int] = {}
    for parameter in (each for each in export.parameters if each.name in buffers):
        found, per = len(buffers[parameter.name]), parameter.per
        if per in buffers:
            items = sum(length for (length,) in struct.iter_unpack("<Q", buffers[per]))
        else:
            items = counts.setdefault(per, found // parameter.item_bytes) if per else 1
        if found != (wanted := items * parameter.item_bytes):
            raise place.at(parameter.name).error(f"expected {wanted} bytes, but this has {found}")
    return counts
