"""What the template of an AArch64 file is given."""

from collections.abc import Mapping, Sequence

from ..common.built import Source
from ..common.names import Names
from ..common.sources import file_context
from .build import ArmBuilt
from .idioms import DIALECT
from .syntax import aarch64_lines


def aarch64_sources(
    built: ArmBuilt, names: Names, contracts: Mapping[str, Sequence[str]], nasm: bool
) -> dict[str, Source]:
    """NASM knows no ARM."""
    context = file_context(built.module, built.code, names, contracts, aarch64_lines(built, names))
    return {".S": Source("aarch64.S.j2", context, DIALECT)}
