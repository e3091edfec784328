"""Runs every procedure of a folder, by one target's symbols or by those that dispatch."""

import importlib
from collections.abc import Mapping
from random import Random

from ...gen.errors import UserError
from ...gen.spec.model import Spec
from ..answers import answers_of, label_of
from ..calls import Runner
from ..driver import NATIVE
from ..manifest import Manifest, Target
from . import templates
from .trial import Trial


def procedure_symbols(spec: Spec, manifest: Manifest, target: Target | None) -> dict[str, str]:
    """By the names of the exports. With no target they dispatch."""
    exports = spec.procedure_exports
    for name in manifest.procedures:
        if name not in exports:
            raise UserError(manifest.file, "targets.c.procedures", f"the spec gives no function {name}")
    return {
        name: manifest.symbol(name, target)
        if target and not exports[name].neutral
        else f"{manifest.prefix}_{name}"
        for name in manifest.procedures
    }


def run_procedures(
    spec: Spec, symbols: Mapping[str, str], build: tuple[str, Runner], seed: int, effort: int, *, brief: bool
) -> int:
    """Returns the number of calls. Every target gets the same cases, so a check may keep what it expects."""
    calls, slow = 0, effort == 1 and (brief or build[1].how != NATIVE.how)
    for procedure in spec.procedures.values():
        if own := {
            export.name: symbols[export.name] for export in procedure.exports if export.name in symbols
        }:
            trial = Trial(spec, procedure, Random(f"{seed} {procedure.name}"), effort, slow, own, build)
            _give_answers(trial)
            importlib.import_module(f"{templates.__name__}.{procedure.template}").check(trial)
            assert own.keys() == set(trial.called), f"not checked: {own.keys() - set(trial.called)}"
            calls += len(trial.called)
    return calls


def _give_answers(trial: Trial) -> None:
    """Where calls are slow, one answer for each flag must do."""
    exports = trial.spec.procedure_exports
    for export in (exports[name] for name in trial.symbols):
        answers = answers_of(trial.spec, "procedure", export.name)
        for answer in {each.returned: each for each in reversed(answers)}.values() if trial.slow else answers:
            sizes = {}
            for work in (parameter for parameter in export.parameters if parameter.role == "work"):
                sizer = exports[work.sized_by]
                counts = {parameter.name: answer.counts[parameter.name] for parameter in sizer.parameters}
                sizes[work.name] = trial.call(sizer.definition, **counts).value
            arguments: dict[str, bytes | int] = {**answer.inputs, **answer.counts, **sizes}
            found = trial.call(export.definition, **arguments)
            trial.expect(f"for {label_of(answer)}, the flag", found.value, answer.returned or 0)
            for name, wanted in answer.outputs.items():
                trial.expect(f"for {label_of(answer)}, {name}", found.buffers[name], wanted)
