"""Symbols, labels and comment text. Nothing here counts, so that one change renames nothing else."""

import hashlib
import re
from dataclasses import dataclass

from ..limb.ir import Constant, Table
from ..lower.module import LaneType
from ..target import Target


@dataclass(frozen=True)
class Names:
    prefix: str
    target: Target

    def symbol(self, function: str) -> str:
        return f"{self.prefix}_{function}_{self.target.name}"

    def type(self, lane_type: LaneType) -> str:
        return f"{self.symbol(lane_type.name)}_t"


def data_name(data: Constant | Table) -> str:
    digest = hashlib.sha256(repr((type(data).__name__, data.words)).encode()).hexdigest()[:8]
    return f"{data.name.rstrip('_')}_{digest}"


def comment_text(text: str) -> str:
    """One line of printable ASCII that cannot end a comment, open one, or continue onto the next line."""
    line = "".join(c if " " <= c <= "~" and c != "\\" else "?" for c in " ".join(text.split()))
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", line)
