"""What the template of an AArch64 file is given."""

from collections.abc import Mapping, Sequence

from ..common.built import Source
from ..common.names import Names, data_name
from .build import ArmBuilt
from .idioms import DIALECT
from .syntax import routine_lines


def aarch64_sources(
    built: ArmBuilt, names: Names, contracts: Mapping[str, Sequence[str]], nasm: bool
) -> dict[str, Source]:
    """NASM knows no ARM."""
    functions = [
        {
            "symbol": names.symbol(name),
            "exported": name in built.module.exports,
            "contract": contracts[name],
            "lines": routine_lines(names, routine),
        }
        for name, routine in built.code.items()
    ]
    tables = {i.table for routine in built.code.values() for i in routine.instructions if i.table}
    data = sorted((data_name(table), table.words) for table in tables)
    context = {"target": built.module.target, "functions": functions, "data": data}
    return {".S": Source("aarch64.S.j2", context, DIALECT)}
