"""The claim that a function meets its callers' and its system's rules: stack probes, alignment and Win64."""

from ..arch.registry import architecture_of, read_code
from ..build import Builder
from ..manifest import Function
from .code import Code
from .frames import Frames
from .subject import Subject


class Conventions:
    def __init__(self, subject: Subject, builder: Builder) -> None:
        features = subject.target.features

        def assemble(option: str) -> Code:
            return read_code(builder.bare(subject.source, [], defines=(option,)), (), features)

        self._frames = Frames(subject.code)
        self._other_systems = architecture_of(features).other_systems(subject.code, assemble)

    def prove(self, function: Function) -> None:
        self._frames.prove(function.symbol)
        self._other_systems(function)
