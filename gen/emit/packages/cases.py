"""The spec's known answers, as calls of a package's functions."""

import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from ...spec.answers import element_of
from ...spec.model import Answer, Spec
from ...unit.module import Module
from .wrappers import Argument, Kind, Wrapper


@dataclass(frozen=True)
class Case:
    """`buffers` has each input and output as it lies in little-endian memory, by its declared name."""

    wrapper: Wrapper
    title: str
    buffers: Mapping[str, bytes]
    refused: bool

    @property
    def messages(self) -> list[bytes]:
        (joined,), (lengths,) = self.wrapper.of(Kind.MESSAGES), self.wrapper.of(Kind.LENGTHS)
        sizes = (size for (size,) in struct.iter_unpack("<Q", self.buffers[lengths.declared.name]))
        return [self.buffers[joined.declared.name][a:b] for a, b in pairwise([0, *accumulate(sizes)])]

    def value(self, argument: Argument, reader: str, messages: str, item: Callable[[Argument], str]) -> str:
        """An expression for an argument, which the test reads from hex.

        `reader` spells a call of `list` or `item` on a type and a text, and `messages` a list of those.
        """
        if argument.kind is Kind.MESSAGES:
            each = (reader.format("list", item(argument), message.hex()) for message in self.messages)
            return messages.format(", ".join(each))
        name = "list" if argument.declared.per else "item"
        return reader.format(name, item(argument), self.buffers[argument.declared.name].hex())


def cases(module: Module, wrappers: Sequence[Wrapper]) -> Iterator[Case]:
    for wrapper in (each for each in wrappers if not each.of(Kind.STATE, Kind.MADE)):
        export, generated = wrapper.export, module.exports.get(wrapper.export.name)
        for answer in module.spec.answers:
            if answer.name != (export.definition if generated else export.name):
                continue
            buffers = {**answer.inputs, **answer.outputs}
            if generated and answer.kind == "formula":
                buffers = _in_words(module.spec, answer, generated.details.get("form") == "mont")
            yield Case(wrapper, answer.title, buffers, answer.returned == 0)


def _in_words(spec: Spec, answer: Answer, montgomery: bool) -> dict[str, bytes]:
    view = spec.over(spec.formulas[answer.name].first_field)
    scale = 64 * view.words if montgomery else 0

    def converted(data: bytes) -> bytes:
        numbers = ((x << scale) % view.prime for x in element_of(view, data))
        return b"".join(x.to_bytes(8 * view.words, "little") for x in numbers)

    return {name: converted(data) for name, data in {**answer.inputs, **answer.outputs}.items()}
