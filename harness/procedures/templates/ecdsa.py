"""Many signatures against the spec's program for one: its samples, its known answers, and spoiled ones."""

from ...answers import answers_of
from ..signatures import batches, expect_verdicts, spoiled, verifier
from ..trial import Trial


def check(trial: Trial) -> None:
    program, oracle = verifier(trial)
    usual = [tuple(oracle.typical(program, name, number) for name in program.inputs) for number in range(2)]
    odd = [spoiled(trial, usual[0], place) for place in range(len(program.inputs))]
    samples = program.samples.get(tuple(program.inputs), ())
    odd += [tuple(oracle.sample(name, number)) for name in samples[1:] for number in range(2)]
    answers = answers_of(trial.spec, "program", program.name)
    odd += [tuple(answer.inputs[name] for name in program.inputs) for answer in answers]
    for items in batches(trial, usual, odd):
        verdicts = [oracle.expected(program.name, *item).returned or 0 for item in items]
        sigs, digests, qs = (b"".join(item[k] for item in items) for k in range(3))
        expect_verdicts(trial, verdicts, sigs=sigs, digests=digests, qs=qs)
