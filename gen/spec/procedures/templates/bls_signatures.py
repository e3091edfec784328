"""BLS signatures, as in the IETF's draft: the order of calls, and a batch's weights.

Keys are points over `key_field`, and signatures are in the group that `hash` maps to. Pairings are in
`pairing_field`.
"""

from dataclasses import replace

from ..keys import Items, Keys
from ..model import Export, Overlap, Parameter
from .hash_to_curve import EXPAND_STACK, MESSAGE, TAG

SECRET_BYTES = 32
WEIGHT_BYTES = 16
# Items that pass through the stack at once. With more, a Miller loop on eight lanes would pass 128 KiB.
PART = 32
_HASHED_TOGETHER = 8
# Fewer signatures are quicker one by one.
FEWEST_WEIGHED = 3


def describe(keys: Keys) -> list[Export]:
    sizes = _bind(keys)
    pk, sig, uniform = sizes["pk_bytes"], sizes["sig_bytes"], sizes["uniform_bytes"]
    key_words, n = sizes["key_words"], Parameter("n", "count")
    one_sig = Parameter("sig", "in", f"{sig} bytes", size=sig)
    new_sig = Parameter("sig", "out", f"{sig} bytes", size=sig)
    sigs = Parameter("sigs", "in", f"n signatures of {sig} bytes", size=sig, per="n")
    secret = Parameter("sk", "in", f"{SECRET_BYTES} big-endian bytes", size=SECRET_BYTES)
    one_pk = Parameter("pk", "in", f"{pk} bytes", size=pk)
    pks = Parameter("pks", "in", f"n public keys of {pk} bytes", size=pk, per="n")
    source = f"of {key_words} words, as {keys.roles['check_keys'].operation} gives them"
    key = Parameter("key", "in", f"a key {source}", "uint64_t", key_words)
    checked = Parameter("keys", "in", f"n keys {source}", "uint64_t", key_words, "n")
    messages = (
        Parameter("msgs", "in", "n messages, one after another", size=1, per="lens"),
        Parameter("lens", "in", "their lengths", "size_t", 1, "n"),
    )
    short = uniform + EXPAND_STACK
    long = short + _HASHED_TOGETHER * uniform + sizes["product_bytes"] + 4 * sig
    long += PART * (8 * key_words + 8 * sizes["point_words"])

    def export(name: str, summary: str, stack: int, *parameters: Parameter) -> Export:
        public = f"{keys.name}_{name}" if name == "sign" else f"{keys.name}_{name}_vartime"
        return Export(public, name, summary, parameters, "int", stack, overlap=Overlap.ANY)

    valid = "Keys and signatures must be canonical and in their groups, and no key may be infinity."
    sign = (
        "Sets sig to msg's signature and returns 1. Unless sk is from 1 to r - 1, zeroes sig and returns 0."
    )
    aggregate = (
        "Sets sig to the sum of n signatures and returns 1. "
        "If n is 0, or one is not a canonical point of its group, zeroes sig and returns 0."
    )
    verify = f"Returns 1 if sig is the key's signature of msg; else 0. {valid}"
    possession = "Each key's proof of possession must have been verified before."
    same = (
        "FastAggregateVerify: returns 1 if sig is the sum of n keys' signatures of msg; else 0, as when "
        f"n is 0 or the keys sum to infinity. {valid} {possession}"
    )
    several = (
        "AggregateVerify: returns 1 if sig is the sum of each key's signature of its message; else 0, "
        f"as when n is 0. {valid} Messages may repeat, but then {possession.lower()}"
    )
    batch = (
        "Returns 1 if each of n signatures is its key's, of its message; else 0, as when n is 0. "
        f"{valid} The weights are {8 * WEIGHT_BYTES} bits from a hash of all the input."
    )
    return [
        export("sign", sign, short, new_sig, secret, *MESSAGE, *TAG),
        export("aggregate", aggregate, (PART + 1) * 2 * sig, new_sig, sigs, n),
        export("verify", verify, short, one_sig, one_pk, *MESSAGE, *TAG),
        export("verify_checked", verify, short, one_sig, key, *MESSAGE, *TAG),
        export("verify_same", same, short + (PART + 1) * 8 * key_words, one_sig, pks, n, *MESSAGE, *TAG),
        export("verify_same_checked", same, short + 8 * key_words, one_sig, checked, n, *MESSAGE, *TAG),
        export("verify_aggregate", several, long, one_sig, pks, n, *messages, *TAG),
        replace(export("verify_batch", batch, long, sigs, pks, n, *messages, *TAG), splits="each"),
        replace(
            export("verify_batch_checked", batch, long, sigs, checked, n, *messages, *TAG), splits="each"
        ),
    ]


def _bind(keys: Keys) -> dict[str, int]:
    """Gives the sizes, which the template gets too."""
    spec, hashing = keys.spec, keys.procedure("hash", "hash_to_curve", "g2_hash")
    keys.library("sha256")
    fields = keys.field("key_field", "fp"), spec.fields[str(hashing.values["field"])]
    pk, sig = (field.element_bytes for field in fields)
    key, hashed = (2 * 8 * field.element_words for field in fields)
    point, product = 2 * sig, keys.field("pairing_field", "fp12").element_bytes
    uniform = hashing.values["uniform_bytes"]
    assert isinstance(uniform, int)

    bind = keys.program
    bind("public_key", [pk], [SECRET_BYTES], flag=True, default="sig_public_key")
    bind("sign_uniform", [sig], [SECRET_BYTES, uniform], flag=True, default="sig_sign_uniform")
    bind("check_keys", [key], [pk], flag=True, mode="batch", default="sig_check_key_batch")
    bind("compress", [sig], [point], flag=True, default="g2_compress")
    bind("decompress", [point], [sig], flag=True, mode="batch", default="g2_decompress_batch")
    bind("verify_uniform", [], [sig, pk, uniform], flag=True, default="sig_verify_uniform")
    bind("verify_uniform_checked", [], [sig, key, uniform], flag=True, default="sig_verify_uniform_checked")
    bind("add_keys", [key], [key, Items(key)], flag=False, default="g1_accumulate")
    bind("add_signatures", [point], [point, Items(point)], flag=False, default="g2_accumulate")
    bind("weigh_keys", [key], [key, WEIGHT_BYTES], flag=False, mode="batch", default="sig_weigh_keys")
    weighed = Items(point), Items(WEIGHT_BYTES)
    bind("add_weighed", [point], [point, *weighed], flag=False, default="sig_accumulate_weighed")
    bind("message_points", [hashed], [uniform], flag=False, mode="batch", default="sig_message_points")
    pairs = Items(key), Items(hashed)
    bind("add_pairs", [product], [product, *pairs], flag=False, default="sig_accumulate_pairs")
    bind("verify_product", [], [product, point], flag=True, default="sig_verify_product")

    sizes = {
        "pk_bytes": pk,
        "sig_bytes": sig,
        "key_words": key // 8,
        "point_words": hashed // 8,
        "uniform_bytes": uniform,
        "product_bytes": product,
        "weight_bytes": WEIGHT_BYTES,
        "part": PART,
        "hashed_together": _HASHED_TOGETHER,
        "fewest_weighed": FEWEST_WEIGHED,
    }
    keys.values.update(sizes)
    return sizes
