"""The claim of a ring's function: for all inputs in range, h is the product, centred."""

from collections.abc import Sequence

from ....gen.spec.model import Ring
from ...errors import NotProved
from ..code import Code
from ..memory import Pointer, Region
from .execute import NarrowExecution, read_cells, write_cells
from .identity import first_difference
from .values import BOTH, Arithmetic, Cell, F, Form, G, Number, Unknown


def prove_product(code: Code, ring: Ring, symbol: str, small: bool, stack: int) -> None:
    n, arithmetic = ring.degree, Arithmetic(ring.q)
    h = Region("h", range(2 * n), True)
    f = Region("f", range(2 * n), False, aliases=[h])
    g = Region("g", range(n if small else 2 * n), False, aliases=[] if small else [h])
    write_cells(f, 0, [arithmetic.input(F, i, ring.half) for i in range(n)])
    second = [arithmetic.input(G, i, 1 if small else ring.half) for i in range(n)]
    if not small:
        write_cells(g, 0, second)
    execution = NarrowExecution(code, arithmetic, stack, {g: second} if small else {})
    execution.call(symbol, [Pointer(region, 0) for region in (h, f, g)])
    results = _centred_forms(code, arithmetic, read_cells(h, 0, n), ring.half)
    if difference := first_difference(ring, arithmetic.atoms, results):
        raise NotProved(difference)


def _centred_forms(code: Code, arithmetic: Arithmetic, cells: Sequence[Cell], half: int) -> list[Form]:
    forms = []
    for k, cell in enumerate(cells):
        if isinstance(cell, Unknown):
            where = f": {code.describe(cell.origin)}" if cell.origin else ""
            raise NotProved(f"h[{k}] is not known, since {cell.reason}{where}")
        if not isinstance(cell, Number) or cell.side != BOTH:
            raise NotProved(f"h[{k}] is not a sum of products of f and g")
        if arithmetic.tight(cell) > half:
            raise NotProved(f"h[{k}] may be as far from 0 as {cell.bound}")
        forms.append(cell.form)
    return forms
