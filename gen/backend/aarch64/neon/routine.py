"""A function on vectors as one listing. Its scalars, calls and control flow are those of any other."""

from ....limb.ir import Address, Assign, Block, Branch, Comment, Function, Loop, Move, Table
from ....limb.narrow import joined
from ...common.vectors import SpillArea
from ..listing import ArmListing
from ..select import Selector
from .allocate import QuadRegisters
from .cells import CELLS
from .code import CONSTANT, QUAD_BYTES, Item, Quad, Write, sources_of
from .fuse import fuse
from .select import select


class VectorSelector(Selector):
    def __init__(self, listing: ArmListing, function: Function) -> None:
        super().__init__(listing)
        self._listing = listing
        self._spills = SpillArea(function.frame_bytes, function.frame_bytes)
        self._items: dict[int, list[Item]] = {id(()): []}  # of each block
        self._select(function.body)
        # One table holds the function's constants, so that one register reaches them all.
        used = (quad for items in self._items.values() for item in items for quad in sources_of(item))
        distinct = dict.fromkeys(
            quad.cells for quad in used if quad.mnemonic == CONSTANT and not quad.is_zero
        )
        words = (word for cells in distinct for word in joined([*cells, *[0] * CELLS][:CELLS], 16))
        table = Table("vectors", tuple(words))
        self._constants = {cells: Address(table, QUAD_BYTES * i) for i, cells in enumerate(distinct)}

    def _select(self, block: Block) -> None:
        self._items[id(block)] = fuse(select(block))
        for step in block:
            if isinstance(step, Loop):
                self._select(step.body)
            elif isinstance(step, Branch):
                self._select(step.then)
                self._select(step.otherwise)

    def block(self, block: Block) -> None:
        items = self._items[id(block)]
        registers = QuadRegisters(self._listing, self._spills, self._constants, items)
        for registers.position, item in enumerate(items):
            if isinstance(item, Quad):
                registers.define(item)
            elif isinstance(item, Write):
                registers.write(item)
            else:
                if isinstance(item, Assign):
                    registers.before_change(item.target)
                elif isinstance(item, Move):
                    registers.before_write(item.target, item.size)
                elif not isinstance(item, Comment):
                    registers.flush()
                self.statement(item)
        registers.close()
        self._listing.buffer_bytes = self._spills.end
