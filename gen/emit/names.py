"""Symbols, labels and comment text. Nothing here counts, so that one change renames nothing else."""

import hashlib
import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

from ..limb.ir import Constant, Table
from ..lower.module import LaneType
from ..target import Target

_COMMENT_WIDTH = 110


@dataclass(frozen=True)
class Names:
    prefix: str
    target: Target

    def symbol(self, function: str) -> str:
        return f"{self.prefix}_{function}_{self.target.id}"

    def type(self, lane_type: LaneType) -> str:
        return f"{self.symbol(lane_type.name)}_t"


def data_name(data: Constant | Table) -> str:
    digest = hashlib.sha256(repr((type(data).__name__, data.words)).encode()).hexdigest()[:8]
    return f"{data.name.rstrip('_')}_{digest}"


def comment_text(text: str) -> str:
    """One line of printable ASCII that cannot end a comment, open one, or continue onto the next line."""
    line = "".join(c if " " <= c <= "~" and c != "\\" else "?" for c in " ".join(text.split()))
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", line)


def comment_lines(paragraphs: Iterable[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(_COMMENT_WIDTH, break_long_words=False, break_on_hyphens=False)
    return [line for paragraph in paragraphs for line in wrapper.wrap(comment_text(paragraph))]
