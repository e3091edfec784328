"""Each transform against the textbook's recursion, at every size that takes another path through the C."""

from collections.abc import Sequence

from ..elements import Elements
from ..trial import Trial


def check(trial: Trial) -> None:
    elements = Elements(trial)
    if trial.has("work_size"):
        most = int(str(trial.procedure.values["most_log"]))
        for log in (most + 1, 64, 2**32):
            trial.expect("a size past the field's", trial.call("work_size", log_n=log).value, 0)
    if trial.has("init"):
        trial.expect("a refusal", trial.call("init", work=16, log_n=most + 1).value, 0)
        for log in (3, 9) if trial.slow else range(11 + trial.effort):
            _check_transforms(trial, elements, min(log, most))
    for n in () if not trial.has("coset_shift") else (0, 19) if trial.slow else (*range(10), 16, 35):
        (g,), a = elements.sample(1), elements.sample(n)
        found = trial.call("coset_shift", a=elements.encode(a), g=elements.encode([g]), n=n)
        wanted = (x * pow(g, j, elements.prime) for j, x in enumerate(a))
        trial.expect(f"r, for n = {n}", found.buffers["r"], elements.encode(wanted))


def _check_transforms(trial: Trial, elements: Elements, log: int) -> None:
    p, generator = elements.prime, int(str(trial.procedure.values["generator"]))
    prepared = trial.call("init", work=trial.call("work_size", log_n=log).value, log_n=log)
    trial.expect(f"the result, for log_n = {log}", prepared.value, 1)
    work, a = prepared.buffers["work"], elements.sample(1 << log)
    b = _transform(a, pow(generator, p - 1 >> log, p), p)
    shuffled = [b[int(f"{k:0{log}b}"[::-1], 2)] for k in range(len(b))]
    cases = {"ntt": (a, b), "intt": (b, a), "ntt_bitrev": (a, shuffled), "intt_bitrev": (shuffled, a)}
    for name, (given, wanted) in cases.items():
        if trial.has(name):
            after = trial.call(name, a=elements.encode(given), work=work).buffers
            trial.expect(f"a, for log_n = {log}", after["a"], elements.encode(wanted))
            work = after["work"]


def _transform(a: Sequence[int], w: int, p: int) -> list[int]:
    if len(a) == 1:
        return list(a)
    even, odd = (_transform(a[start::2], w * w % p, p) for start in (0, 1))
    power = 1
    for k, y in enumerate(odd):
        even[k], odd[k] = (even[k] + power * y) % p, (even[k] - power * y) % p
        power = power * w % p
    return even + odd
