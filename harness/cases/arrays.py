"""Cases for the functions on arrays of canonical elements."""

import itertools
from random import Random

from ...gen.spec.model import Spec
from ..errors import Mismatch
from ..manifest import Function
from ..samples import Sampler
from ..trial import Case
from .elements import aliased_cases, budget, known_cases, make_case, sample_kinds, signature_of, zero_cases

# The most elements that any target takes in one step. Its remainders include those of narrower steps.
LANES = 8
# Elements of one word may be taken this many at a time.
_WORD_BLOCK = 64


def array_cases(spec: Spec, function: Function, rng: Random, effort: int) -> list[Case]:
    signature = signature_of(spec, function)
    if [p.role for p in function.parameters].count("count") != 1 or any(p.type for p in function.parameters):
        raise Mismatch("needs one count, and no lane types")
    limits = budget(spec, signature, effort)
    sampler = Sampler(signature, rng, limits.roots)
    kinds = sample_kinds(sampler, max(limits.samples, 2 * LANES + 1))
    cases = list(known_cases(spec, function, sampler, LANES + 1))
    cases += [make_case(label, function, sampler, samples) for label, samples in kinds.items()]
    # The same samples serve again in other lanes, which costs no new arithmetic.
    pool = list(itertools.chain.from_iterable(kinds.values()))
    for count in range(2 * LANES + 2):
        cases.append(make_case("each length", function, sampler, rng.sample(pool, count), both_ends=True))
    for count in (_WORD_BLOCK - 1, _WORD_BLOCK, 2 * _WORD_BLOCK + LANES + 3) if spec.words == 1 else ():
        cases.append(make_case("long", function, sampler, rng.choices(pool, k=count), both_ends=True))
    cases += zero_cases(function, sampler, kinds["random"], LANES)
    for count in (3, _WORD_BLOCK + 1 if spec.words == 1 else 2 * LANES + 1):
        cases += aliased_cases(function, sampler, kinds["random"][:count])
    return cases
