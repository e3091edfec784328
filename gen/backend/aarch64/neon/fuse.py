"""Folds a product, a shift or a widening into the addition that takes it."""

from collections import Counter

from .code import Item, Quad, live_items, sources_of

# What each becomes in a sum, and in a difference. The result overwrites the other operand.
_ACCUMULATING: dict[str, tuple[str, ...]] = {
    **{f"{s}mull{n}": (f"{s}mlal{n}", f"{s}mlsl{n}") for s in "su" for n in ("", "2")},
    "mul": ("mla", "mls"),
    "ushr": ("usra",),
    "sshr": ("ssra",),
}
_WIDENING = {f"{s}xtl{n}": (f"{s}addw{n}", f"{s}subw{n}") for s in "su" for n in ("", "2")}
_OPPOSITE = {
    name: other for pair in _ACCUMULATING.values() if len(pair) == 2 for name, other in (pair, pair[::-1])
}


def fuse(items: list[Item]) -> list[Item]:
    """Changes the quads in place."""
    fusion = _Fusion(items)
    for item in items:
        if isinstance(item, Quad) and item.mnemonic in ("add", "sub"):
            fusion.rewrite(item)
    return live_items(items)


class _Fusion:
    def __init__(self, items: list[Item]) -> None:
        self._uses = Counter(source for item in items for source in sources_of(item))
        self._places = {item: place for place, item in enumerate(items) if isinstance(item, Quad)}
        self._last = {source: place for place, item in enumerate(items) for source in sources_of(item)}

    def rewrite(self, quad: Quad) -> None:
        subtracts = quad.mnemonic == "sub"
        left, right = quad.sources
        orders = [(left, right)] if subtracts else [(left, right), (right, left)]
        for rule in (self._accumulate, self._start_from, self._widen):
            if any(rule(quad, total, term, subtracts) for total, term in orders):
                return

    def _may_overwrite(self, total: Quad, by: Quad) -> bool:
        """Otherwise a copy would cost what the addition does."""
        return not total.is_computed or self._last[total] == self._places[by]

    def _accumulate(self, quad: Quad, total: Quad, term: Quad, subtracts: bool) -> bool:
        forms = _ACCUMULATING.get(term.mnemonic, ())
        if len(forms) <= subtracts or not self._is_own(term, quad) or not self._may_overwrite(total, quad):
            return False
        quad.mnemonic, quad.sources, quad.tied = forms[subtracts], (total, *term.sources), True
        quad.shapes, quad.immediate = term.shapes, term.immediate
        return True

    def _start_from(self, quad: Quad, total: Quad, term: Quad, subtracts: bool) -> bool:
        """A sum of products starts from the other operand, if that is known by then, instead of from zero."""
        chain = [term]
        while chain[-1].mnemonic in _OPPOSITE and self._is_own(chain[-1], quad):
            chain.append(chain[-1].sources[0])
        first = chain.pop()
        if not chain or len(_ACCUMULATING.get(first.mnemonic, ())) < 2 or not self._is_own(first, quad):
            return False
        if self._places.get(total, -1) > self._places[first] or (total.is_computed and self._uses[total] > 1):
            return False
        first.mnemonic = _ACCUMULATING[first.mnemonic][subtracts]
        first.sources, first.tied = (total, *first.sources), True
        for link in chain if subtracts else ():
            link.mnemonic = _OPPOSITE[link.mnemonic]
        quad.mnemonic, quad.sources, quad.shapes, quad.tied = term.mnemonic, term.sources, term.shapes, True
        return True

    def _widen(self, quad: Quad, total: Quad, term: Quad, subtracts: bool) -> bool:
        if term.mnemonic not in _WIDENING or term.shapes[0] != quad.shapes[0]:
            return False
        quad.mnemonic, quad.sources = _WIDENING[term.mnemonic][subtracts], (total, *term.sources)
        quad.shapes = (quad.shapes[0], *term.shapes)
        return True

    def _is_own(self, term: Quad, total: Quad) -> bool:
        return self._uses[term] == 1 and term.shapes[0] == total.shapes[0]
