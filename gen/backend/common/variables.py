"""Finds the words of a frame that can be variables, and so go round a loop in registers.

Limb-level values belong to one block, and reach another only through memory. Where nothing needs that
memory's address, a back end may keep it anywhere.
"""

from ...limb.ir import Address, Assign, Call, Function, Move, Part, Store, Value, walk


def first_buffer(function: Function) -> int:
    """The lowest offset in the frame that is used as anything but one whole word."""
    others: list[object] = []
    for step in walk(function.body):
        match step:
            case Call(_, arguments):
                others += arguments
            case Assign(_, _, left):
                others.append(left)
            case Move(target, source):
                others += target, source
            case Value(detail=Part(addresses)):
                others += addresses
            case Value(detail=Address() as address) if address.index:
                others.append(address)
            case Store(address, _, _, size) if address.index or size:
                others.append(address)
    places = (a for a in (*others, function.result) if isinstance(a, Address) and a.base is None)
    return min((address.offset for address in places), default=function.frame_bytes)
