"""The pairing curves' transforms against gnark-crypto's, which leave their results in bit-reversed order."""

from lanegen.gen.spec.model import Spec

from ..folder import Code
from ..rows import Goal, Job, Row
from .gnark import VERSION, gnark_library

GNARK_NTT = gnark_library(f"gnark-crypto {VERSION}, its fft", "gnark_ntt")
GOALS = {"ifma": Goal(2.5), "avx2": Goal(1.6, for_zen=True)}
LOGS = (12, 16, 20)
# Every word is below the top one of either prime.
_FILL = (
    "for (uint64_t k = 0; k < 4 << {log}; k++) ((uint64_t *)answer)[k] = k * k * 0x9e3779b97f4a7c15u >> 3;"
)


def transform_rows(spec: Spec, code: Code) -> list[Row]:
    names = [name for name in ("fr_ntt_bitrev", "fr_intt_bitrev") if name in code.procedures]
    return [_row(spec, code, name, log) for name in names for log in LOGS]


def _row(spec: Spec, code: Code, name: str, log: int) -> Row:
    inverse, fill, data = int("intt" in name), _FILL.format(log=log), bytes(32 << log)
    room = 2 * len(data) + (2048 << log // 2)
    size, init = (code.procedures[f"fr_ntt_{verb}"] for verb in ("work_size", "init"))
    ours = Job(
        name=name,
        libraries=(code.dispatched,),
        buffers={"answer": data, "work": bytes(room)},
        setup=f"{fill} if ({size}({log}) > {room}) __builtin_trap(); {init}(work, {log});",
        call=f"{code.procedures[name]}(answer, work);",
        memory=f"{size}({log})",
    )
    peer = Job(
        name="gnark-crypto",
        libraries=(GNARK_NTT,),
        buffers={"answer": data},
        setup=f"{fill} gnark_ntt_init({int(spec.name == 'bn254')}, 1 << {log});",
        call=f"gnark_ntt(answer, 1 << {log}, {inverse});",
        overhead="gnark_ntt(answer, 0, 0);",
        memory="gnark_ntt_held()",
    )
    goal = None if inverse else GOALS.get(code.target)
    return Row(f"{name}_{log}", code.target, "call", ours, peer, goal, long=log > LOGS[0])
