"""What the template of a load-and-store machine's file is given."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...unit.module import Module
from .code import Routine
from .names import Names, data_name

_Texts = Mapping[str, Sequence[str]]


def file_context(
    module: Module, code: Mapping[str, Routine], names: Names, contracts: _Texts, lines: _Texts
) -> dict[str, Any]:
    functions = [
        {
            "symbol": names.symbol(name),
            "exported": name in module.exports,
            "contract": contracts[name],
            "lines": lines[name],
        }
        for name in code
    ]
    tables = {i.table for routine in code.values() for i in routine.instructions if i.table}
    data = sorted((data_name(table), table.words) for table in tables)
    return {"target": module.target, "functions": functions, "data": data}
