"""RFC 9380's hash to a curve: the C expands a message with SHA-256, and a program maps that to a point."""

from ..keys import Keys
from ..model import Export, Overlap, Parameter

DIGEST_BYTES = 32
# Beyond a coefficient's own, for 128 bits of strength.
_SURPLUS_BYTES = 16
# The arrays of `expand` and of SHA-256.
EXPAND_STACK = 512

MESSAGE = (Parameter("msg", "in", "len bytes", size=1, per="len"), Parameter("len", "count"))
TAG = (
    Parameter("dst", "in", "the domain separation tag, of any length", size=1, per="dst_len"),
    Parameter("dst_len", "count"),
)


def describe(keys: Keys) -> list[Export]:
    field = keys.field("field")
    size = field.element_bytes
    uniform = keys.values["uniform_bytes"] = 2 * (size + field.size * _SURPLUS_BYTES)
    if uniform % DIGEST_BYTES or uniform > 255 * DIGEST_BYTES:
        cause = f"two elements need {uniform} uniform bytes, which is not up to 255 whole SHA-256 digests"
        raise keys.place("field").error(cause)
    keys.program("from_uniform", [2 * size], [uniform], flag=False)
    keys.library("sha256")
    summary = "Sets p to the hash of msg, as RFC 9380's random oracle with SHA-256, and returns 1."
    parameters = (Parameter("p", "out", f"{2 * size} bytes, x then y", size=2 * size), *MESSAGE, *TAG)
    stack = uniform + EXPAND_STACK
    return [Export(keys.name, "hash", summary, parameters, "int", stack, overlap=Overlap.OUTPUT)]
