"""Runs programs with the harness's own reading of each formula: what generated programs are compared with."""

from ..gen.field import interpret
from ..gen.field.interpret import Outcome
from ..gen.spec.model import Formula
from .straight import Function, compile_formula

__all__ = ["Interpreter", "Outcome"]


class Interpreter(interpret.Interpreter):
    def compile(self, formula: Formula) -> Function:
        return compile_formula(self.spec, formula)
