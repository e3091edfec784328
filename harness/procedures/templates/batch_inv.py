"""Array inversions against single ones, with zeros, for each count of last lanes, and past a full table."""

from ..elements import Elements
from ..trial import Trial


def check(trial: Trial) -> None:
    elements = Elements(trial)
    p = elements.prime
    # A packed element is no smaller than its words.
    past_table = 8 * int(str(trial.procedure.values["table_words"])) // elements.width + 3
    counts = (0, 19) if trial.slow else (*range(10), 16, 19, past_table)
    for name, scale in (("invert", 1), ("invert_mont", pow(2, 8 * elements.width, p))):
        for a in ([0] * 9, *map(elements.sample, counts)) if trial.has(name) else ():
            found = trial.call(name, a=elements.encode(x * scale for x in a), n=len(a))
            wanted = (x and pow(x, -1, p) * scale for x in a)
            trial.expect(f"r, for n = {len(a)}", found.buffers["r"], elements.encode(wanted))
