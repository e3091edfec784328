"""Takes from the templates of procedures just the C that some exports reach, and finds what that calls.

A template writes each of its top-level names as `$name`, and one from a linked template as `$link.name`.
C declares before use, so a name belongs to the first paragraph that has it, and nothing need be parsed.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..spec.model import Spec
from ..spec.procedures.model import Procedure, library_name
from .rendering import render_part

# A procedure, and a name in its template.
Name = tuple[str, str]

_REFERENCE = re.compile(r"\$(\w+)(?:\.(\w+))?")
# What `procedures.c.j2` defines for every procedure, and for each of its lane types.
LANES = ("lanes", "most_lanes")
SIZES = ("words", "most_words", "most_lane_words")


@dataclass(frozen=True)
class Paragraph:
    text: str
    uses: tuple[Name, ...]


class Linker:
    def __init__(self, spec: Spec) -> None:
        self._procedures = dict(spec.procedures)
        for procedure in spec.procedures.values():
            for link, name in procedure.links.items():
                if name == library_name(link):
                    self._procedures[name] = Procedure(name, "", link)
        self._spec = spec
        self._homes: dict[Name, Paragraph] = {}
        self._paragraphs: list[Paragraph] = []
        self._loaded: set[str] = set()

    def reached(self, roots: Sequence[Name]) -> list[Name]:
        names = list(roots)
        for name in names:
            self._load(self._procedures[name[0]])
            if name in self._homes:
                names += [used for used in self._homes[name].uses if used not in names]
            else:
                assert name[1] in _given(self._procedures[name[0]]), name
        return names

    def texts(self, roots: Sequence[Name]) -> list[str]:
        """Each after all that it uses."""
        wanted = {self._homes.get(name) for name in self.reached(roots)}
        return [paragraph.text for paragraph in self._paragraphs if paragraph in wanted]

    def _load(self, procedure: Procedure) -> None:
        if procedure.name in self._loaded:
            return
        self._loaded.add(procedure.name)
        for other in procedure.links.values():
            self._load(self._procedures[other])

        def named(match: re.Match[str]) -> Name:
            first, second = match.groups()
            is_linked = second and first in procedure.links
            return (procedure.links[first], second) if is_linked else (procedure.name, first)

        def spelt(match: re.Match[str]) -> str:
            is_member = match[2] and match[1] not in procedure.links
            return c_name(named(match)) + (f".{match[2]}" if is_member else "")

        context = {"spec": self._spec, "roles": procedure.roles, **procedure.values}
        for text in _split(render_part(f"procedures/{procedure.template}.c.j2", context)):
            uses = tuple(dict.fromkeys(map(named, _REFERENCE.finditer(text))))
            own = [use for use in uses if use[0] == procedure.name and use[1] not in _given(procedure)]
            paragraph = Paragraph(_REFERENCE.sub(spelt, text), uses)
            self._homes |= {name: paragraph for name in own if name not in self._homes}
            self._paragraphs.append(paragraph)


def c_name(name: Name) -> str:
    """No public name and no parameter ends like this, whatever the prefix."""
    return f"{name[0]}__{name[1]}_C"


def _given(procedure: Procedure) -> set[str]:
    return {*procedure.roles, *LANES, *(f"{name}_{size}" for name in procedure.packed for size in SIZES)}


def _split(text: str) -> Iterator[str]:
    """At each blank line before a line that is not indented, unless it is within an #if."""
    held = ""
    for piece in re.split(r"\n\n+(?=\S)", text.strip()):
        held += f"\n\n{piece}" if held else piece
        if len(re.findall(r"(?m)^#\s*if", held)) == len(re.findall(r"(?m)^#\s*endif", held)):
            yield held
            held = ""
    assert not held
