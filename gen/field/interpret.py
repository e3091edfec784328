"""Runs programs with each formula as its field DAG, for the self-test's known answers."""

from ..spec.model import Formula
from ..spec.programs import interpret
from ..spec.programs.interpret import Element, Function
from .dag import evaluate
from .flatten import flatten


class Interpreter(interpret.Interpreter):
    def compile(self, formula: Formula) -> Function:
        dag = flatten(self.spec, formula)

        def function(*inputs: Element) -> tuple[Element, ...]:
            results = evaluate(dag, dict(zip(formula.inputs, inputs, strict=True)))
            return tuple(results[name] for name in formula.outputs)

        return function
