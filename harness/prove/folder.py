"""Proves each assembly function in a folder, and looks for a failing input where it cannot."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Literal

from ...gen.errors import UserError
from ...gen.spec.load import load_spec
from ..answers import check_answers
from ..arch.registry import read_code, require_for_each
from ..build import Builder
from ..cases import BUILDERS
from ..derivations import check_derivations
from ..errors import CheckFailure, Mismatch, NotProved, OnlyTested
from ..exports import check_names
from ..inventory import check_object, check_sources
from ..manifest import PORTABLE, Function, Manifest, Target, read_manifest
from ..runners import Runners
from ..scratch import scratch_folder
from ..trial import Progress, run_cases
from .budget import DEFAULT_SECONDS, OutOfTime, limited
from .contracts import read_contracts
from .conventions import Conventions
from .kinds import PROOFS, TIMED
from .secrecy import Secrecy
from .subject import Subject

RESULTS, TIMING, CONVENTIONS = CLAIMS = "results", "constant time", "calling conventions"
# The search for a failing input runs the check's cases, at this effort.
_EFFORT = 4

_RUN = "leave out --no-run, to search for a failing input"
_CHECK = "run `lanegen check`, which tests it"
_MORE_TIME = "give it a larger --budget, or split a long formula into several that a program calls"
_UNEDITED = "undo any edit to that code by generating it again; unedited, it shows a bug in lanegen"
_OTHER_CODE = f"{_UNEDITED}, which another --radix or a formula in smaller parts may avoid"


@dataclass(frozen=True)
class Verdict:
    """On one of CLAIMS, about one function in one file."""

    file: str
    symbol: str
    claim: str
    status: Literal["proved", "wrong", "not proved"]
    reason: str = ""
    # What to try, if it is not proved.
    advice: str = ""


def prove_folder(
    folder: Path,
    *,
    progress: Progress | None = None,
    targets: Sequence[str] = (),
    only: Sequence[str] = (),
    claims: Sequence[str] = CLAIMS,
    run: bool = True,
    seconds: float = DEFAULT_SECONDS,
) -> list[Verdict]:
    """`only` has operations, such as fp_mul or fp_mul_8x1. Without `run`, no code of the folder's is run.

    Each claim about each function may take `seconds` of processor time.
    """
    manifest = read_manifest(folder, BUILDERS)
    jobs = list(_jobs(folder, manifest, targets, only))
    due = [_due(target, function, claims) for target, _, functions in jobs for function in functions]
    if due and not any(due):
        raise UserError(str(folder), "--claim", "a _vartime function does not claim constant time")
    spec = load_spec(str(folder / manifest.spec), name=manifest.name)
    check_names(spec, manifest)
    check_sources(spec, manifest)
    if RESULTS in claims:
        programs = [function.program or "" for _, _, functions in jobs for function in functions]
        check_derivations(spec, programs)
        check_answers(spec, programs)
    verdicts: list[Verdict] = []
    with ExitStack() as cleanup:
        builder = Builder(scratch_folder(cleanup, "prove"), cleanup.enter_context(ThreadPoolExecutor(1)))
        runners = Runners(builder, cleanup, None, None) if run else None
        total = len(claims) * sum(len(functions) for _, _, functions in jobs)
        for target, source, functions in jobs:
            reader = builder.for_target(target)
            check_object(spec, manifest, target, source, reader)
            program = reader.bare(source, [])
            custom = spec.extensions.get(target.name, ())
            code = read_code(program, custom, target.features)
            claimed = read_contracts(spec, target)
            contracts = {code.symbols[name]: claimed[name] for name in claimed if name in code.symbols}
            subject = Subject(spec, target, source, code, Secrecy(code), runners, contracts)
            conventions = Conventions(subject, reader)
            # What is proved with fewer features holds with more, so those functions go first.
            for function in sorted(functions, key=lambda function: function.features):
                if (wider := subject.target.for_functions([function])) != subject.target:
                    code = read_code(program, custom, wider.features)
                    subject = replace(subject, target=wider, code=code, secrecy=Secrecy(code))
                    conventions = Conventions(subject, reader)
                if progress:
                    progress(len(verdicts), total, function.symbol)
                try:
                    verdicts += [
                        _verdict(subject, conventions, function, claim, seconds)
                        for claim in _due(target, function, claims)
                    ]
                except Mismatch as mismatch:
                    raise UserError(manifest.file, function.symbol, str(mismatch)) from None
    if not verdicts:
        raise UserError(str(folder), "", "the assembly has no function to prove")
    return verdicts


def _jobs(
    folder: Path, manifest: Manifest, names: Sequence[str], only: Sequence[str]
) -> Iterator[tuple[Target, Path, list[Function]]]:
    assembly = {name: t for name, t in manifest.targets.items() if name != PORTABLE}
    if not assembly or set(names) - set(assembly):
        cause = f"only assembly can be proved, and the folder has {', '.join(assembly) or 'none'}"
        raise UserError(str(folder), "--target" if names else "", cause)
    targets = [target for name, target in assembly.items() if not names or name in names]
    for word in only:
        if not any(_named(function, [word]) for target in targets for function in target.functions):
            raise UserError(str(folder), "--only", f"no function has {word!r} in its name")
    asked = [target for target in targets if not only or any(_named(f, only) for f in target.functions)]
    require_for_each(asked, lambda each, target: (each.cross_compiler(), each.decoder((), target.features)))
    for target in targets:
        functions = [function for function in target.functions if not only or _named(function, only)]
        for source in (folder / target.source, (folder / target.source).with_suffix(".asm")):
            if (functions or not only) and source.is_file():
                yield target, source, functions


def _named(function: Function, words: Sequence[str]) -> bool:
    return any(f"_{word}_" in f"_{function.symbol}_" for word in words)


def _due(target: Target, function: Function, claims: Sequence[str]) -> list[str]:
    """Nothing is claimed of the time that a `_vartime` function takes."""
    return [claim for claim in claims if claim != TIMING or not function.is_vartime(target)]


def _verdict(
    subject: Subject, conventions: Conventions, function: Function, claim: str, seconds: float
) -> Verdict:
    about = subject.source.name, function.symbol, claim
    subject = subject.over(function.view(subject.spec).base)
    try:
        with limited(seconds):
            _prove(subject, conventions, function, claim)
    except OutOfTime:
        reason, advice, suspect = f"no proof was found in {seconds:g} s", _MORE_TIME, True
    except NotProved as failure:
        reason, suspect = str(failure), not isinstance(failure, OnlyTested)
        advice = _OTHER_CODE if claim == RESULTS else _UNEDITED
        advice = advice if suspect else _CHECK
    else:
        return Verdict(*about, "proved")
    if suspect and claim == RESULTS:
        if subject.runners is None:
            advice = f"{_RUN}; or else {advice}"
        elif failing := _failing_input(subject, function):
            return Verdict(*about, "wrong", f"{reason}\n  {failing}")
    return Verdict(*about, "not proved", reason, advice)


def _prove(subject: Subject, conventions: Conventions, function: Function, claim: str) -> None:
    if claim == CONVENTIONS:
        conventions.prove(function)
    elif claim == TIMING and function.kind not in TIMED:
        subject.secrecy.prove(function.symbol, len(function.parameters))
    else:
        if function.kind not in PROOFS:
            raise OnlyTested(f"no proof is known for a function of kind {function.kind}")
        PROOFS[function.kind](subject, function)


def _failing_input(subject: Subject, function: Function) -> str | None:
    if subject.runners is None:
        return None
    custom = subject.spec.extensions.get(subject.target.name, ())
    try:
        runner = subject.runners.open(subject.target, [subject.source], [function.symbol], custom)
    except UserError:
        return None  # Nothing here can run it, and a proof needs nothing that can.
    cases = BUILDERS[function.kind](subject.spec, function, Random(function.symbol), _EFFORT)
    try:
        run_cases(function, cases, [(subject.source.name, runner)])
    except CheckFailure as failure:
        return str(failure)
    return None
