"""BLS signatures against blst, from bytes to bytes: the rows and their goals."""

import random
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from ..folder import Code
from ..rows import Goal, Job, Library, Row
from .blst import BLST

_BLST = replace(BLST, name=f"{BLST.name} signatures", prelude='#include "peers/blst_signatures.h"')
_BATCH, _COMMITTEE, _MESSAGE_BYTES = 64, 512, 32

# On avx2 and on ifma.
_RATIOS = {
    "sig_verify_vartime": (2.0, 3.5),
    "sig_verify_batch_vartime_64": (2.4, 4.0),
    "sig_verify_same_checked_vartime_512": (1.9, 3.0),
    "sig_sign": (1.45, 2.2),
    "g2_hash": (1.2, 1.7),
    "g1_decompress": (1.1, 1.2),
    "g2_decompress": (1.1, 1.2),
    "g1_decompress_batch_64": (2.0, 3.2),
    "g2_decompress_batch_64": (2.0, 3.2),
}
_VERDICT = "((uint8_t *)answer)[{}] = {};"


@dataclass(frozen=True)
class _Task:
    """Our `arguments` and blst's call, in C. Both sides run `setup` first, on buffers for `count` items."""

    operation: str
    arguments: str
    theirs: str
    setup: str = ""
    count: int = 1
    unit: str = "call"
    answer_bytes: int = 2


def signature_rows(code: Code) -> list[Row]:
    symbols = {**{name: function.symbol for name, function in code.functions.items()}, **code.procedures}
    return [_row(code, task, symbols[task.operation]) for task in _tasks() if task.operation in symbols]


def _row(code: Code, task: _Task, symbol: str) -> Row:
    name = task.operation + (f"_{task.count}" if task.count > 1 else "")
    ours = _job(task, symbol, (code.dispatched, _BLST), f"{symbol}({task.arguments})")
    ratio = dict(zip(("avx2", "ifma"), _RATIOS.get(name, ()), strict=False)).get(code.target)
    goal = Goal(ratio, for_zen=code.target == "avx2") if ratio else None
    return Row(name, code.target, task.unit, ours, _job(task, "blst", (_BLST,), task.theirs), goal)


def _job(task: _Task, name: str, libraries: tuple[Library, ...], call: str) -> Job:
    buffers, units = _buffers(task.count, task.answer_bytes), 1 if task.unit == "call" else task.count
    job = Job(name, libraries, buffers, f"{call};", task.setup, units=units)
    if "verify" not in task.operation:
        return job
    # A verifier then gets another message, so no constant passes.
    flip = "((uint8_t *)msgs)[0] ^= 1;"
    return replace(job, call=_VERDICT.format(0, call), finish=flip + _VERDICT.format(1, call) + flip)


def _buffers(count: int, answer_bytes: int) -> Mapping[str, bytes]:
    """Secret key i is i + 1 times the first, and `sum` is their sum. All are below the group's order."""
    rng = random.Random(count)
    first = rng.getrandbits(254) // (count * count)
    return {
        "sks": b"".join((first * (i + 1)).to_bytes(32, "big") for i in range(count)),
        "sum": (first * count * (count + 1) // 2).to_bytes(32, "big"),
        "msgs": rng.randbytes(_MESSAGE_BYTES * count),
        "lens": struct.pack("<Q", _MESSAGE_BYTES) * count,
        "weights": rng.randbytes(8 * count),
        "pks": bytes(48 * count),
        "keys": bytes(96 * count),
        "sigs": bytes(96 * count),
        "room": bytes(4096),
        "answer": bytes(answer_bytes),
    }


def _keys(n: int) -> str:
    return f"make_keys(pks, keys, sks, {n});"


def _signed(n: int) -> str:
    return f"{_keys(n)} for (int k = 0; k < {n}; k++) sign_message(sigs + 96*k, sks + 32*k, msgs + 32*k);"


def _tasks() -> Iterator[_Task]:
    message, one = "msgs, MESSAGE_BYTES, TAG", _signed(1)
    yield _Task("sig_verify_vartime", f"sigs, pks, {message}", "verify(sigs, pks, msgs)", one)
    yield _Task(
        "sig_verify_checked_vartime", f"sigs, keys, {message}", "verify_checked(sigs, keys, msgs)", one
    )
    ours = f"sigs, pks, {_BATCH}, msgs, lens, TAG"
    theirs = f"verify_batch(room, sigs, pks, {_BATCH}, msgs, weights)"
    yield _Task("sig_verify_batch_vartime", ours, theirs, _signed(_BATCH), _BATCH, "signature")
    ours, theirs = f"sigs, keys, {_COMMITTEE}, {message}", f"verify_same(sigs, keys, {_COMMITTEE}, msgs)"
    setup = f"{_keys(_COMMITTEE)} sign_message(sigs, sum, msgs);"
    yield _Task("sig_verify_same_checked_vartime", ours, theirs, setup, _COMMITTEE)
    yield _Task("sig_sign", f"answer, sks, {message}", "sign_message(answer, sks, msgs)", answer_bytes=96)
    theirs = "hash_message(room, msgs); bytes_from_blst(answer, room, 4)"
    yield _Task("g2_hash", f"answer, {message}", theirs, answer_bytes=192)
    for group, source, read, make in (1, "pks", "read_key", _keys), (2, "sigs", "read_signature", _signed):
        for ending, n in ("", 1), ("_batch", _BATCH):
            theirs = (
                f"for (size_t k = 0; k < {n}; k++) if ({read}(room, {source} + {48 * group} * k)) "
                f"bytes_from_blst(answer + {96 * group} * k, room, {2 * group})"
            )
            ours = f"answer, {source}" + (f", {n}" if ending else "")
            yield _Task(f"g{group}_decompress{ending}", ours, theirs, make(n), n, "point", 96 * group * n)
