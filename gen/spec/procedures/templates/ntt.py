"""The number-theoretic transform over a prime field, and the shift to a coset."""

from ..keys import Keys
from ..model import Export, Overlap, Parameter
from ..prime_field import bind_prime_field, stack_bytes, words_of

# Every transform is at least this large inside, so that its rows and columns fill the most lanes.
_LEAST_LOG = 6
# No memory holds more.
_MOST_LOG = 48


def describe(keys: Keys) -> list[Export]:
    field = bind_prime_field(keys)
    name, p, words = field.name, field.prime, field.element_words
    twos = ((p - 1) & (1 - p)).bit_length() - 1
    if twos < _LEAST_LOG:
        modulus = 1 << _LEAST_LOG
        cause = f"an NTT needs a prime that is 1 modulo {modulus}, and that of {name} is {p % modulus}"
        raise keys.place("field").error(cause)
    generator, most = keys.integer("generator"), min(twos, _MOST_LOG)
    if pow(generator, p // 2, p) != p - 1:
        least = next(g for g in range(2, p) if pow(g, p // 2, p) == p - 1)
        raise keys.place("generator").error(
            f"this is a square in {name}, so it gives too few roots of unity; the least nonsquare is {least}"
        )
    keys.values |= {
        "least_log": _LEAST_LOG,
        "most_log": most,
        "root": words_of(pow(generator, p >> most, p), words),
        "half": words_of((p + 1) // 2, words),
    }
    for role, gives, takes, raw in (
        ("two", 2, 2, ()),
        ("one_layer", 2, 3, ()),
        ("two_layers", 4, 9, ()),
        ("four", 4, 5, (0, 1, 2, 3)),
    ):
        keys.kernel(role, [name] * gives, [name] * takes, f"{name}_ntt_{role}", raw=raw)
    keys.kernel("load_product", [name], [name] * 2, f"{name}_mul", raw=(1, 2))
    return _exports(name, words, most, stack_bytes(words, numbers=5, sets=3))


def _exports(field: str, words: int, most: int, stack: int) -> list[Export]:
    ntt, log_n = f"{field}_ntt", Parameter("log_n", "count")
    elements = f"elements of {field}, each {words} little-endian words below its prime"
    either = f"{elements}, plain or in Montgomery form alike"
    fresh = Parameter("work", "work", f"{ntt}_work_size(log_n) bytes", sized_by=f"{ntt}_work_size")
    prepared = f"as {ntt}_init or another transform left it; it serves one call at a time, and is not wiped"
    operands = (
        Parameter("a", "both", f"2^log_n {either}", "uint64_t", words, "2^log_n"),
        Parameter("work", "work", prepared, sized_by=f"{ntt}_work_size"),
    )
    transforms = {
        "ntt": "Sets a[k] to the sum of a[j] w^(jk), where w is the spec's generator to the power "
        "(prime - 1) / 2^log_n.",
        "intt": f"Undoes {ntt}.",
        "ntt_bitrev": f"As {ntt}, but leaves the results in bit-reversed order.",
        "intt_bitrev": f"Undoes {ntt}_bitrev.",
    }
    shifted = (
        Parameter("r", "out", "n elements, in the form of a", "uint64_t", words, "n"),
        Parameter("a", "in", f"n {either}", "uint64_t", words, "n"),
        Parameter("g", "in", "one such element, never in Montgomery form", "uint64_t", words),
        Parameter("n", "count"),
    )
    return [
        Export(
            f"{ntt}_work_size",
            "work_size",
            f"The bytes of work space for 2^log_n elements, or 0 if log_n is over {most} or memory's limit.",
            (log_n,),
            "size_t",
            neutral=True,
        ),
        Export(
            f"{ntt}_init",
            "init",
            "Prepares work for transforms of 2^log_n elements. "
            f"Returns 0, and writes nothing, if {ntt}_work_size does.",
            (fresh, log_n),
            "int",
            stack,
            makes=f"{ntt}_work",
        ),
        *(
            Export(f"{field}_{name}", name, text, operands, stack=stack, needs=(f"{ntt}_init",))
            for name, text in transforms.items()
        ),
        Export(
            f"{field}_coset_shift",
            "coset_shift",
            "Sets r[j] to a[j] g^j. Before a transform, that moves it to the coset of g; 1 / g undoes it.",
            shifted,
            stack=stack,
            overlap=Overlap.SAME,
        ),
    ]
