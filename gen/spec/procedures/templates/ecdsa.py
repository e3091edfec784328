"""Many ECDSA signatures, each with its own verdict.

`many` has a signature in each lane, so it cannot branch, and its formulas may meet an exception. It then
returns 0, and `one` decides.
"""

from ..keys import Keys
from ..model import Export, Parameter

# A set of lanes takes about as long as this many signatures, one by one.
LEAST_TOGETHER = 3


def describe(keys: Keys) -> list[Export]:
    coordinate, scalar = keys.field("field", "fp").element_bytes, keys.field("scalars", "fr").element_bytes
    sizes = [2 * scalar, scalar, 2 * coordinate]
    keys.program("one", [], sizes, flag=True)
    keys.program("many", [1], sizes, flag=True, mode="batch", padded=True)
    keys.values |= {"scalar_bytes": scalar, "point_bytes": 2 * coordinate, "least_together": LEAST_TOGETHER}
    parameters = (
        Parameter("ok", "out", "n bytes", size=1, per="n"),
        *(
            Parameter(name, "in", f"{size} bytes for each signature", size=size, per="n")
            for name, size in zip(("sigs", "digests", "qs"), sizes, strict=True)
        ),
        Parameter("n", "count"),
    )
    summary = (
        f"Sets ok[i] to the verdict of {keys.roles['one'].operation} on signature i, 1 or 0."
        " Returns 1 if all n are valid, or n is 0; else 0."
    )
    return [
        Export(f"{keys.name}_verify_each_vartime", "verify_each", summary, parameters, "int", splits="each")
    ]
