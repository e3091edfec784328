"""Powers by large constants, as addition chains that a loop runs from tables."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from .. import program as ir
from .scope import Scope
from .values import PUBLIC, Mistake, Tree

# Up to here a power is one formula, whose products can share lanes with their neighbours.
MAX_INLINE_EXPONENT = 64
MAX_EXPONENT_BITS = 1 << 14
_MAX_WINDOW = 5
# Squarings in one turn of a loop, whose own cost shows beside a short one.
_UNROLLED = 4


@dataclass(frozen=True)
class Link:
    """power[target] = power[source]^(2^squarings) * power[factor]. Power 0 is the base."""

    target: int
    source: int
    squarings: int
    factor: int


def addition_chain(exponent: int) -> list[Link]:
    """For an odd exponent above 1: the shortest of the chains by sliding windows and by runs of ones."""
    bits = f"{exponent:b}"
    starts = [_runs(bits), *(_odd_powers(width) for width in range(1, _MAX_WINDOW + 1))]
    chains = [[*links, *_by_pieces(bits, pieces, len(links) + 1)] for links, pieces in starts]
    exact = (_up_to(chain, exponent) for chain in chains)
    return min(exact, key=lambda chain: sum(link.squarings + 1 for link in chain))


def _odd_powers(width: int) -> tuple[list[Link], dict[str, int]]:
    """The links that make some pieces of an exponent, and where each piece then lies."""
    links, pieces, last = [Link(1, 0, 0, 0)] * (width > 1), {"1": 0}, 0
    for odd in range(3, 1 << width, 2):
        links.append(Link(len(links) + 1, last, 0, 1))
        last = pieces[f"{odd:b}"] = len(links)
    return links, pieces


def _runs(bits: str) -> tuple[list[Link], dict[str, int]]:
    """The leading run of ones is built by doubling its length, which wastes no squaring."""
    links: list[Link] = []
    pieces, length = {"1": 0}, 1
    for bit in f"{len(bits.partition('0')[0]):b}"[1:]:
        for more in (length, 1)[: 1 + int(bit)]:
            links.append(Link(len(links) + 1, len(links), more, pieces["1" * more]))
            length += more
            pieces["1" * length] = len(links)
    return links, pieces


def _by_pieces(bits: str, pieces: dict[str, int], total: int) -> Iterator[Link]:
    first, *rest = re.finditer("|".join(sorted(pieces, key=len, reverse=True)), bits)
    source, done = pieces[first[0]], first.end()
    for piece in rest:
        yield Link(total, source, piece.end() - done, pieces[piece[0]])
        source, done = total, piece.end()


def _up_to(chain: list[Link], exponent: int) -> list[Link]:
    """An exponent that is itself a piece is reached before the chain ends."""
    powers = {0: 1}
    for count, link in enumerate(chain, 1):
        powers[link.target] = (powers[link.source] << link.squarings) + powers[link.factor]
        if powers[link.target] == exponent:
            return chain[:count]
    raise AssertionError("the chain misses its exponent")


def power(scope: Scope, base: ir.Ref, exponent: int) -> ir.Ref:
    """Emits the loops, and gives the temporary that holds the result."""
    if exponent.bit_length() > MAX_EXPONENT_BITS:
        raise Mistake(f"an exponent can have at most {MAX_EXPONENT_BITS:,} bits")
    scope.context.spend(8 * exponent.bit_length())
    entry, zeros = scope.type_of(base), (exponent & -exponent).bit_length() - 1
    result, outer, inner = map(scope.temporary, (entry, PUBLIC, PUBLIC))

    def multiply(target: ir.Ref, operator: ast.operator, right: ir.Ref | int) -> None:
        tree = ast.BinOp(scope.context.tree(result).node, operator, scope.context.tree(right).node)
        scope.results(scope.pending(Tree(tree)), [target])

    def square(count: ir.Public, times: int = 1) -> None:
        with scope.nested() as body:
            for _ in range(times):
                multiply(result, ast.Pow(), 2)
        scope.emit(ir.Repeat(inner.name, count, tuple(body)))

    source = base
    with scope.keeping([result]):
        if exponent >> zeros > 1:
            chain = addition_chain(exponent >> zeros)
            powers = scope.temporary(replace(entry, length=1 + max(link.target for link in chain)))

            def column(entries: Iterable[int]) -> ir.Public:
                return ir.PublicEntry(tuple(entries), outer.name)

            def of_link(part: str) -> ir.Ref:
                return replace(powers, index=column(getattr(link, part) for link in chain))

            scope.emit(ir.Copy(replace(powers, index=0), base))
            with scope.keeping([powers]), scope.nested() as body:
                scope.emit(ir.Copy(result, of_link("source")))
                square(column(link.squarings // _UNROLLED for link in chain), _UNROLLED)
                square(column(link.squarings % _UNROLLED for link in chain))
                multiply(of_link("target"), ast.Mult(), of_link("factor"))
            scope.emit(ir.Repeat(outer.name, len(chain), tuple(body)))
            source = replace(powers, index=chain[-1].target)
        scope.emit(ir.Copy(result, source))
        if zeros:
            square(zeros)
    scope.release([base, source, outer, inner])
    return result
