"""Runs programs with the harness's own reading of each formula: what generated programs are compared with."""

from ..gen.spec.model import Formula
from ..gen.spec.programs import interpret
from ..gen.spec.programs.interpret import Outcome
from .straight import Function, compile_formula

__all__ = ["Interpreter", "Outcome"]


class Interpreter(interpret.Interpreter):
    def compile(self, formula: Formula) -> Function:
        return compile_formula(self.spec, formula)
