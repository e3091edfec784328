"""Symbols, labels and comment text. Nothing here counts, so that one change renames nothing else."""

import hashlib
import re
import textwrap
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from ...limb.ir import Constant, Table
from ...target import VARIANTS, Target
from ...unit.lane_type import LaneType
from ...unit.module import Module
from ...unit.variants import COPY

_COMMENT_WIDTH = 110


@dataclass(frozen=True)
class Names:
    prefix: str
    target: Target
    titles: Mapping[str, str] = field(default_factory=dict)

    def titled(self, module: Module) -> "Names":
        """Gives subroutines their titles. Those that are not unique get a piece of a hash."""
        titles = {name: caption.title for name, caption in module.captions.items() if caption.title}
        taken = {*module.exports, *module.subroutines} - titles.keys()
        return replace(self, titles=shortest({n: (t, f"{t}_{_digest(n)}") for n, t in titles.items()}, taken))

    def title(self, function: str) -> str:
        return self.titles.get(function, function)

    def symbol(self, function: str) -> str:
        if function.endswith(COPY):
            return f"{self.prefix}_{function.removesuffix(COPY)}_{VARIANTS[self.target.name].id}"
        return f"{self.prefix}_{self.title(function)}_{self.target.id}"

    def type(self, lane_type: LaneType) -> str:
        return f"{self.symbol(lane_type.name)}_t"


def data_name(data: Constant | Table) -> str:
    return f"{data.name.rstrip('_')}_{_digest(repr((type(data).__name__, data.words)))}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def shortest(choices: Mapping[str, tuple[str, str]], taken: Collection[str] = ()) -> dict[str, str]:
    """Each key's short name, or its long one where the short one is not its alone."""
    uses = Counter([*taken, *(short for short, _ in choices.values())])
    return {key: short if uses[short] == 1 else long for key, (short, long) in choices.items()}


def comment_text(text: str) -> str:
    """One line of printable ASCII that cannot end a comment, open one, or continue onto the next line."""
    line = "".join(c if " " <= c <= "~" and c != "\\" else "?" for c in " ".join(text.split()))
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", line)


def comment_lines(paragraphs: Iterable[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(_COMMENT_WIDTH, break_long_words=False, break_on_hyphens=False)
    return [line for paragraph in paragraphs for line in wrapper.wrap(comment_text(paragraph))]
