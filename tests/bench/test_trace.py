from collections import Counter

import pytest

from bench.trace import (
    CONTEXT,
    MAX_PIECE,
    MAX_WHOLE,
    SAMPLES,
    correct,
    hard_floor,
    parse_listing,
    pieces,
    sampled_pieces,
)


def test_a_listing_loses_its_labels_and_comments() -> None:
    listing = (
        "0000000000401000 <f>:\n"
        "  401000:      \tleaq\t0xff9(%rip), %rax       # 0x402000 <table>\n"
        "  401007:      \tjne\t0x401000 <f>\n"
    )
    assert parse_listing(listing) == {0x401000: "leaq 0xff9(%rip), %rax", 0x401007: "jne 0x401000"}


@pytest.mark.parametrize(
    ("executed", "modelled"),
    [
        ("callq 0x401000", ""),
        ("retq", ""),
        ("rep retq", ""),
        ("pushq %rbx", "movq %rbx, (%rsp)"),
        ("pushq -0x8(%r10)", "movq %rax, (%rsp)"),
        ("popq %r15", "movq (%rsp), %r15"),
        ("jne 0x401000", "jne ."),
        ("notrack jmpq *%rax", "jmpq *%rax"),
        ("vpandq -0x40(%rip){1to8}, %zmm1, %zmm2", "vpandq 0(%rip){1to8}, %zmm1, %zmm2"),
        ("popcntq %rax, %rbx", "popcntq %rax, %rbx"),
        ("sha256msg1 %xmm5, %xmm0", "sha256msg2 %xmm5, %xmm0"),
    ],
)
def test_the_trace_is_corrected_for_llvm_mca(executed: str, modelled: str) -> None:
    assert correct(executed) == modelled


def test_the_floor_is_set_by_the_busier_of_the_multiplier_and_both_ports() -> None:
    multiplies = {"vpmadd52luq (%rsi), %zmm1, %zmm2": 10}
    assert hard_floor({**multiplies, "vpaddq %zmm0, %zmm1, %zmm2": 4}) == 10
    assert hard_floor({**multiplies, "vpermq $0x1, %zmm1, %zmm2": 20}) == 15


def test_on_256_bits_the_floor_has_one_more_port_of_each_kind() -> None:
    multiplies = {"vpmadd52luq (%rsi), %ymm1, %ymm2": 10}
    assert hard_floor({**multiplies, "vpaddq %ymm0, %ymm1, %ymm2": 2}) == 5
    assert hard_floor({**multiplies, "vpaddq %ymm0, %ymm1, %ymm2": 20}) == 10


@pytest.mark.parametrize(
    ("instruction", "takes_a_port"),
    [
        ("vmovdqu64 (%rsi), %zmm0", False),
        ("vmovdqa64 %zmm1, %zmm0", False),
        ("vpbroadcastq (%rsi), %zmm0", False),
        ("vpxorq %zmm1, %zmm1, %zmm1", False),
        ("addq %rax, %rbx", False),
        ("vmovdqa64 %zmm1, %zmm0 {%k1}", True),
        ("vpbroadcastq %rax, %zmm0", True),
        ("vpxorq %zmm1, %zmm2, %zmm1", True),
    ],
)
def test_only_vector_arithmetic_counts_towards_the_floor(instruction: str, takes_a_port: bool) -> None:
    assert hard_floor({instruction: 2}) == takes_a_port


def test_pieces_cover_the_trace_once_and_the_turns_of_a_loop_share_theirs() -> None:
    subroutine = list(range(1000, 1777))
    turn = [address for site in range(40) for address in (site, *subroutine)]
    trace = [5000, *turn * 20, 5001]
    found = pieces(trace, Counter(trace))

    covered = Counter(a for (piece, context), count in found.items() for a in piece[context:] * count)
    assert covered == Counter(trace)
    assert max(len(piece) for piece, _ in found) <= CONTEXT + MAX_PIECE
    assert sum(len(piece) for piece, _ in found) < len(trace) / 4


def test_samples_come_from_every_part_of_a_long_trace() -> None:
    part = 2 * MAX_WHOLE // SAMPLES
    found = sampled_pieces(range(2 * MAX_WHOLE))
    assert [(piece[0] // part, piece[-1] // part) for piece, _ in found] == [(k, k) for k in range(SAMPLES)]
    assert len({piece[0] % part for piece, _ in found}) > SAMPLES / 2
