"""Proves a function on field elements: lays out symbolic inputs, runs it, and makes claims of its outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..calls import STACK_SIZE
from ..errors import NotProved
from .claims import Claim, Prover, Shape
from .execute import Execution, Summary
from .layouts import Layout, Output, filled
from .memory import Pointer, Region, Word
from .numbers import Unmodelled
from .subject import Subject
from .terms import Term


@dataclass(frozen=True)
class Buffer:
    name: str
    layout: Layout
    written: bool = False


class Trial:
    """One call, on buffers and constants. The inputs' coefficients, in order, are the prover's variables.

    With `in_place`, an output may be the very same buffer as an input that lies like it.
    """

    def __init__(self, subject: Subject, arguments: Sequence[Buffer | int], in_place: bool) -> None:
        self.subject = subject
        buffers = [argument for argument in arguments if isinstance(argument, Buffer)]
        self.inputs = [buffer.layout for buffer in buffers if not buffer.written]
        shapes = [layout.shape for layout in self.inputs for _ in range(layout.coefficients)]
        self.prover = Prover(subject.spec.prime, shapes)
        self.terms = self.prover.terms
        self.outputs = [Output(self.terms, b.name, b.layout) for b in buffers if b.written]
        self.regions: list[Region] = []
        self.stored: Sequence[tuple[Pointer, Term]] = ()
        self._arguments: list[Word] = []
        outputs, first = iter(self.outputs), 0
        for argument in arguments:
            if isinstance(argument, int):
                self._arguments.append(self.terms.constant(argument))
            elif argument.written:
                self._arguments.append(Pointer(next(outputs).region, 0))
            else:
                aliases = [o.region for o in self.outputs if in_place and o.layout.lies_like(argument.layout)]
                self.regions.append(filled(self.prover, argument.name, argument.layout, first, aliases))
                self._arguments.append(Pointer(self.regions[-1], 0))
                first += argument.layout.coefficients

    def run(
        self, address: int, summaries: Mapping[int, Summary] | None = None, stack: int | None = None
    ) -> int:
        """Gives the stack that it uses. Only an exported function has a limit to that."""
        execution = Execution(
            self.subject.code, self.terms, STACK_SIZE if stack is None else stack, summaries
        )
        execution.start(self._arguments)
        execution.run(address)
        execution.finish(exported=stack is not None)
        for output in self.outputs:
            output.check_foreign_bytes()
        self.stored = execution.memory.stored
        return execution.deepest

    def prove_outputs(self) -> None:
        for number in range(len(self.outputs)):
            self.prove_output(number)

    def prove_output(self, number: int, exact: bool = False) -> None:
        """With `exact`, it is the expected integer, and not only congruent to it."""
        output = self.outputs[number]
        shape = output.layout.shape
        for instance, coefficient, copies in output.layout.numbers():
            claim = Claim(shape, tuple(map(output.limbs, copies)), (number, coefficient), exact)
            self.prove(
                claim, instance, output, f"coefficient {coefficient} in lane {instance}", copies[0][-1]
            )
        self.prove_padding(output)

    def prove_padding(self, output: Output) -> None:
        bits = output.layout.shape.bits
        zero = Shape(bits, True, (0,), ((0, 0),), (0, 0), 0)
        for at in output.layout.padding:
            self.prove(
                Claim(zero, (output.limbs([at]),), None), None, output, f"unused word {8 * at // bits}", at
            )

    def prove(self, claim: Claim, instance: int | None, output: Output, what: str, at: int) -> None:
        """A failure is blamed on `what`, at that offset in the output."""
        code = self.subject.code
        try:
            self.prover.prove(claim, instance)
        except Unmodelled as reason:
            raise NotProved(f"{reason}: {code.describe(reason.address)}") from None
        except NotProved as reason:
            if self.prover.overflows:
                blame = f"the operand of {code.describe(self.prover.overflows[0])} may have overflowed"
                raise NotProved(f"{output.region.name}, {what}: {reason}; {blame}") from None
            raise self.blamed(output, at, f"{what}: {reason}") from None

    def blamed(self, output: Output, at: int, cause: str) -> NotProved:
        writer = self.subject.code.describe(output.region.writers.get(at & -8, 0))
        return NotProved(f"{output.region.name}, {cause}; stored by {writer}")
