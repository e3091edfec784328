"""The schedule's decisions for evaluating in lanes. The defaults were measured on 16-byte blocks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction

from ...limb.number import Representation, folded
from ...schedule.decisions import Decisions
from ...spec.model import Polynomial
from ...target import MIN_RADIX, Target

# By the number of lanes: the blocks from which lanes are used, and the groups from which each depth is.
_LANES_FROM = {4: 20, 8: 9}
_DEPTH_FROM = {4: {2: 4, 4: 20, 8: 80}, 8: {2: 12, 4: 24, 8: 80}}
# NEON's powers cost less to make, and its carries less to run, so a depth pays sooner, and 8 hardly at all.
_NEON_DEPTH_FROM, _NEON_DEPTH = {2: 4, 4: 12, 8: 80}, 4
# It is for cores with a slow scalar multiplier, where lanes pay sooner too.
_NEON_LANES_FROM = 14
_SCALAR_POWERS = 4
_MAX_BLOCKS, _MAX_GROUPS = 256, 512


@dataclass(frozen=True)
class Choices:
    """`depths` maps each depth above 1 to the groups that must be left for it to be used.

    With `short_first`, a first group of one block is multiplied in words. `scalar_powers` is how many
    powers of the point are. Carries run in `chains` chains side by side.
    """

    rep: Representation
    block_bytes: int
    padding: int
    lanes_from: int
    balanced: bool
    short_first: bool
    scalar_powers: int
    depths: Mapping[int, int]
    chains: int

    @property
    def group_bytes(self) -> int:
        return self.block_bytes * self.rep.target.lanes

    @property
    def slack(self) -> int:
        """A load takes 16 bytes, so this many must follow a group of shorter blocks."""
        return max(16 - self.block_bytes, 0)


def representations(target: Target, prime: int) -> Iterator[Representation]:
    """The fewest limbs first. A whole radix needs fewer multiples of a factor than a fractional one."""
    bits = prime.bit_length()
    for limbs in range(-(-bits // target.multiplier_bits), bits // MIN_RADIX + 1):
        for radix in dict.fromkeys((Fraction(-(-bits // limbs)), Fraction(bits, limbs))):
            if (rep := folded(target, prime, radix)).limbs == limbs:
                yield rep


def choose(decisions: Decisions, rep: Representation, polynomial: Polynomial) -> Choices:
    lanes, neon = rep.target.lanes, rep.target.accumulates

    def power_of_two(key: str, default: int, most: int) -> int:
        return int(decisions.choose(key, str(default), [str(1 << i) for i in range(most.bit_length())]))

    balanced = decisions.choose("balancing", "on", ("on", "off")) == "on"
    short_first = decisions.choose("lone_first_block", "words", ("words", "lanes")) == "words"
    # A lone first block, a group, and the slack after it.
    fewest = lanes + 1 + (polynomial.block_bytes < 16)
    usual = max(_NEON_LANES_FROM if neon else _LANES_FROM[lanes], fewest)
    lanes_from = decisions.choose_number("lanes_from_blocks", usual, range(fewest, _MAX_BLOCKS))
    depth_from = _NEON_DEPTH_FROM if neon else _DEPTH_FROM[lanes]
    most = max(depth_from)
    deepest = power_of_two("depth", _NEON_DEPTH if neon else most, most)
    depths = {
        depth: decisions.choose_number(f"depth_{depth}_from_groups", groups, range(depth, _MAX_GROUPS))
        for depth, groups in depth_from.items()
        if depth <= deepest
    }
    return Choices(
        rep,
        polynomial.block_bytes,
        polynomial.padding,
        lanes_from,
        balanced,
        short_first and balanced,
        power_of_two("scalar_powers", _SCALAR_POWERS, lanes),
        depths,
        decisions.choose_number(
            "chains", rep.limbs if rep.split else 1 if neon else 2, range(1, rep.limbs + 1)
        ),
    )
