"""A polynomial's exported functions. They work in words, and call one subroutine that works in lanes.

The state holds words only, and the same ones on every target, so calls on different targets can share it.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from ...limb.builder import BoundsError, Builder
from ...limb.ir import Address, Assign, Function, Move, Scalar
from ...schedule.decisions import Decisions
from ...spec.model import KeyPart
from ...spec.polynomial import STATE_BYTES
from ...unit.module import Export, Module, Parameter
from .choices import choose, representations
from .evaluation import Evaluation, Lanes, lane_inputs
from .lanes import block_order, decimated
from .octets import Cursor, read_number, when, write_number
from .words import Horner, Words, mask_bounds, masked

DECIMATED = "horner_lanes"
# Shorter blocks would leave most of each load unused.
_MIN_LANE_BLOCK = 9

_TAG, _KEY = Scalar("tag", pointer=True), Scalar("key", pointer=True)
_STATE = Scalar("state", pointer=True)
_MESSAGE = Cursor(Scalar("msg", pointer=True), Scalar("len"))


@dataclass(frozen=True)
class _State:
    """Offsets in bytes. `count` bytes of an unfinished block wait in `buffer`."""

    total: int
    point: int
    addend: int
    count: int
    buffer: int
    end: int


class PolynomialLowering:
    def __init__(self, module: Module, decide: Callable[[], Decisions]) -> None:
        assert module.spec.polynomial
        self._module, self._decide, self._polynomial = module, decide, module.spec.polynomial
        self._horner = Horner(module.spec.prime, self._polynomial)
        point = 8 * self._horner.length
        addend = point + 8 * len(mask_bounds(self._polynomial.point))
        count = addend + 8 * len(mask_bounds(self._polynomial.addend) if self._polynomial.addend else ())
        end = count + 8 + -(-self._polynomial.block_bytes // 8) * 8
        self._state = _State(0, point, addend, count, count + 8, end)

    def export(self, name: str) -> Export:
        polynomial, b = self._polynomial, self._builder()
        tag, key, any_length = (
            polynomial.tag_bytes,
            polynomial.key_bytes,
            "len bytes; may be null if len is 0",
        )
        described = {
            _TAG: Parameter("tag", "out", contents=f"{tag} bytes", octets=True, size=tag),
            _KEY: Parameter("key", "in", contents=f"{key} bytes", octets=True, size=key),
            _STATE: Parameter("state", "out", contents="secret, and the same on every target", state=True),
            _MESSAGE.at: Parameter("msg", "in", contents=any_length, octets=True, size=1, per="len"),
            _MESSAGE.rest: Parameter("len", "count"),
        }
        message = _MESSAGE.at, _MESSAGE.rest
        lower, scalars, summary = {
            "mac": (
                self._mac,
                (_TAG, *message, _KEY),
                "The tag of a message. Use a key for one message only.",
            ),
            "init": (self._init, (_STATE, _KEY), "Starts a message. Use a key for one message only."),
            "update": (self._update, (_STATE, *message), "Appends bytes to the message that init started."),
            "final": (
                self._final,
                (_STATE, _TAG),
                "The message's tag. Clears the state, which then needs init.",
            ),
        }[name]
        lower(b)
        function = replace(b.finish(name, scalars), in_order=True)
        parameters = tuple(described[scalar] for scalar in scalars)
        return Export("polynomial", function, parameters, summary, {"operation": name, **self._layout(name)})

    def _mac(self, b: Builder) -> None:
        evaluation = Evaluation(b, self._horner)
        evaluation.start(self._key_part(b, self._polynomial.point), [])
        evaluation.whole_blocks(_MESSAGE, self._lanes)
        evaluation.last_block(Address(_MESSAGE.at), _MESSAGE.rest)
        self._write_tag(b, evaluation, self._key_part(b, self._polynomial.addend))

    def _init(self, b: Builder) -> None:
        state = self._state
        b.store_vectors(Address(_STATE, state.point), self._key_part(b, self._polynomial.point))
        b.store_vectors(Address(_STATE, state.addend), self._key_part(b, self._polynomial.addend))
        b.store_vectors(Address(_STATE, state.total), [b.zero] * self._horner.length)
        b.store_vectors(Address(_STATE, state.count), [b.zero] * ((state.end - state.count) // 8))

    def _update(self, b: Builder) -> None:
        size, buffer = self._polynomial.block_bytes, Address(_STATE, self._state.buffer)
        evaluation, count = self._resume(b)

        def append(length: Scalar) -> None:
            end = b.assign("add", buffer, count)
            with b.loop(length) as i:
                b.emit(Move(Address(end, 0, i), Address(_MESSAGE.at, 0, i), 1))
            b.emit(Assign(count, "add", count, length))

        with when(b, count, "!=", 0):
            b.comment("Fill the unfinished block")
            taken = b.assign("sub", size, count)
            with when(b, _MESSAGE.rest, "<", taken):
                b.emit(Assign(taken, "copy", _MESSAGE.rest))
            with when(b, taken, "!=", 0):
                append(taken)
                _MESSAGE.advance(b, taken)
            with when(b, count, "==", size):
                evaluation.block(buffer)
                b.emit(Assign(count, "copy", 0))
        evaluation.whole_blocks(_MESSAGE, self._lanes)
        b.store_vectors(Address(_STATE, self._state.total), evaluation.total())
        append(_MESSAGE.rest)
        b.emit(Move(Address(_STATE, self._state.count), count))

    def _final(self, b: Builder) -> None:
        state, addend = self._state, self._polynomial.addend
        evaluation, count = self._resume(b)
        evaluation.last_block(Address(_STATE, state.buffer), count)
        words = b.load_vectors(Address(_STATE, state.addend), mask_bounds(addend) if addend else [])
        self._write_tag(b, evaluation, words)
        b.store_vectors(Address(_STATE), [b.zero] * (state.end // 8))

    def _resume(self, b: Builder) -> tuple[Evaluation, Scalar]:
        evaluation, state = Evaluation(b, self._horner), self._state
        evaluation.start(
            b.load_vectors(Address(_STATE, state.point), mask_bounds(self._polynomial.point)),
            b.load_vectors(Address(_STATE, state.total), self._horner.bounds),
        )
        return evaluation, b.assign("load", Address(_STATE, state.count))

    def _write_tag(self, b: Builder, evaluation: Evaluation, addend: Words) -> None:
        b.comment("The remainder modulo p, plus the addend")
        tag = self._horner.tag(b, evaluation.total(), addend)
        write_number(b, Address(_TAG), tag, self._polynomial.tag_bytes)

    def _key_part(self, b: Builder, part: KeyPart | None) -> Words:
        return masked(b, read_number(b, Address(_KEY, part.at), part.size), part) if part else []

    def _builder(self) -> Builder:
        return Builder(replace(self._module.target, lanes=1))

    @cached_property
    def _lanes(self) -> Lanes | None:
        """None if the target has no lanes, or no limbs suit the prime."""
        module = self._module
        if module.target.lanes == 1 or self._polynomial.block_bytes < _MIN_LANE_BLOCK:
            return None
        # The limbs do not depend on the schedule, so no decision of a legal one can change them.
        for rep in representations(module.target, module.spec.prime):
            with suppress(BoundsError):
                choices = choose(Decisions(), rep, self._polynomial)
                decimated(DECIMATED, choices, lane_inputs(self._builder(), self._horner, choices))
                break
        else:
            return None
        decisions = self._decide()
        choices = choose(decisions, rep, self._polynomial)
        try:
            made = decimated(DECIMATED, choices, lane_inputs(self._builder(), self._horner, choices))
        except BoundsError as error:
            raise decisions.illegal("scalar_powers", str(error)) from None

        def function() -> Function:
            return made.function

        summary = "Takes whole blocks into the accumulator by Horner's rule, with a block in each lane."
        return Lanes(module.subroutine(DECIMATED, function, summary), choices, made)

    def _layout(self, name: str) -> dict[str, object]:
        """What the prover needs to recognize the accumulator. It takes none of this on trust."""
        state = {key: at for key, at in vars(self._state).items() if key != "end"}
        assert self._state.end <= STATE_BYTES
        layout: dict[str, object] = {"word_limits": [bound.high for bound in self._horner.bounds]}
        layout |= {} if name == "mac" else {"state": state}
        if name in ("mac", "update") and self._lanes:
            rep = self._lanes.choices.rep
            layout["positions"] = list(rep.positions)
            layout["limb_limits"] = [bound.high for bound in self._lanes.decimated.bounds]
            layout["blocks"] = block_order(rep.target.lanes)
            layout["lanes_from_bytes"] = self._lanes.choices.lanes_from * self._polynomial.block_bytes
        return layout
