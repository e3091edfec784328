"""The macros that shorten a large x86-64 file. As in AT&T syntax, a result comes last."""

from collections.abc import Iterable

from ..common.idioms import Dialect

_GENERAL = {f"%r{name}": name.upper() for name in ("ax", "bx", "cx", "dx", "si", "di", "bp", "sp")}
_GENERAL |= {f"%r{n}": f"R{n}" for n in range(8, 16)}
_CLEARED = ("%ecx", "%edx", "%esi", "%edi", "%r8d", "%r9d", "%r10d", "%r11d")


def _each(name: str, instruction: str, registers: Iterable[object]) -> str:
    return f"{name} {'; '.join(instruction.format(register) for register in registers)}"


def dialect(wide: bool) -> Dialect:
    """`wide` is for AVX-512, which has its own names for moves and logic."""
    suffix = "q" if wide else ""
    in_place = {"ADD": "vpaddq", "SUB": "vpsubq", "ADD32": "vpaddd", "SUB32": "vpsubd", "MUL": "vpmuldq"}
    in_place |= {"AND": f"vpand{suffix}", "XOR": f"vpxor{suffix}", "OR": f"vpor{suffix}"}
    in_place |= {"SHR": "vpsrlq", "SAR": "vpsraq", "SHL": "vpsllq"}
    frames = (
        "ENTER push BP; LG_PUSHED_RBP; mov SP,BP; LG_SET_RBP",
        "PROBE sub $4096,SP; mov BP,(SP)",
        "RETURN lea (BP),SP; pop BP; LG_LEFT; ret",
        "KEEP2 mov DI,-8(BP); mov SI,-16(BP)",
        "KEEP3 KEEP2; mov DX,-24(BP)",
        "KEEP4 KEEP3; mov CX,-32(BP)",
        "KEEP6 KEEP4; mov R8,-40(BP); mov R9,-48(BP)",
        "PASS(n,k) lea n(SP),AX; mov AX,k(SP)",
        "PASS_KEPT(n,k) mov n(BP),AX; mov AX,k(SP)",
        "NEXT(step,stop,i,label) add step,i; cmp stop,i; jl label",
        _each("CLEAR_HIGH_VECTORS", "vpxorq X{0},X{0},X{0}", range(16, 32)),
        _each("CLEAR_MASKS", "kxorw %k{0},%k{0},%k{0}", range(8)),
        _each("CLEAR_SCRATCH", "xor {0},{0}", _CLEARED),
    )
    products = (
        "MAC(a,b,t,r) vpmuldq a,b,t; vpaddq t,r,r",
        "MACU(a,b,t,r) vpmuludq a,b,t; vpaddq t,r,r",
        "MAC2(b,t,a,r,c,s) MAC(a,b,t,r); MAC(c,b,t,s)",
        "MAC4(b,t,a,r,c,s,d,u,e,v) MAC2(b,t,a,r,c,s); MAC2(b,t,d,u,e,v)",
        "DOT2(t,r,a,b,c,d) MAC(a,b,t,r); MAC(c,d,t,r)",
        "MACU2(b,t,a,r,c,s) MACU(a,b,t,r); MACU(c,b,t,s)",
        "MADD(a,b,low,high) vpmadd52luq a,b,low; vpmadd52huq a,b,high",
        "MADD2(a,b,c,r,s,t) MADD(a,b,r,s); MADD(a,c,s,t)",
        "MADD4(a,b,c,d,e,r,s,t,u,v) MADD2(a,b,c,r,s,t); MADD2(a,d,e,t,u,v)",
        "MADD_ALL(a,t,b,low,high) vpbroadcastq a,t; vpmadd52luq t,b,low; vpmadd52huq b,t,high",
        "MADD_LO(a,b,r) vpmadd52luq a,b,r",
        "MADD_HI(a,b,r) vpmadd52huq a,b,r",
        "ALL(a,r) vpbroadcastq a,r",
    )
    sums = (
        f"CARRY(bits,mask,a,t,r) vpsrlq bits,a,t; vpaddq t,r,r; vpand{suffix} mask,a,a",
        f"SCARRY(bits,mask,a,t,r) vpsraq bits,a,t; vpaddq t,r,r; vpand{suffix} mask,a,a",
        "CARRY2(bits,mask,t,a,b,r) CARRY(bits,mask,a,t,b); CARRY(bits,mask,b,t,r)",
        "ZERO(r) vpxor r,r,r",
        "ZEROQ(r) vpxorq r,r,r",
        *(f"{name}(a,r) {mnemonic} a,r,r" for name, mnemonic in in_place.items()),
        "COPY(a,t,r) MOV a,t; MOV t,r",
        "COPY2(t,a,r,b,s) COPY(a,t,r); COPY(b,t,s)",
        "FILL4(a,r,s,t,u) MOV a,r; MOV a,s; MOV a,t; MOV a,u",
        "UNPACK(a,b,r) vpunpcklqdq a,b,r; vpunpckhqdq a,b,b",
        "DEAL(a,b,r) vshufi64x2 $136,a,b,r; vshufi64x2 $221,a,b,b",
        "EVEN_PAIRS(a,b,r) vshufi64x2 $136,a,b,r",
        "ODD_PAIRS(a,b,r) vshufi64x2 $221,a,b,r",
        "LOW_HALVES(a,b,r) vshufi64x2 $68,a,b,r",
        "HIGH_HALVES(a,b,r) vshufi64x2 $238,a,b,r",
        "INSERT(i,a,r) vinserti32x4 i,a,r,r",
        "BLEND(mask,a,r) vpblendd mask,a,r,r",
        "ADD2(a,b,r) ADD(a,r); ADD(b,r)",
        "SUB2(a,b,r) SUB(a,r); SUB(b,r)",
        "PUT_SUM(a,b,t,r) vpaddq a,b,t; MOV t,r",
        "PUT_SUM32(a,b,t,r) vpaddd a,b,t; MOV t,r",
        "PUT_ADD(a,t,r) ADD(a,t); MOV t,r",
        "PUT_SUB(a,t,r) SUB(a,t); MOV t,r",
    )
    return Dialect(
        aliases={**_GENERAL, "vmovdqu64" if wide else "vmovdqu": "MOV"},
        registers=("DI", "SI", "DX", "CX", "R8", "R9"),
        forms=(
            "F(r,n) lea n(SP),r",
            "Q(r,n,a) mov n(BP),r; add a,r",
            "P(r,n) mov n(BP),r",
            "V(r,a) mov a,r",
            "A(r,a) lea a,r",
        ),
        call="call R(routine)",
        idioms=(*frames, *products, *sums),
        separator="; ",
        legend="A call's argument is F(n), n bytes into the frame; P(n), the pointer kept at n(BP);\n"
        " * Q(n,a), that pointer plus a; V(a), a value; or A(a), an address.",
        constants=(
            "FOUR(name,word) LG_CONSTANT(name, 32): .quad LG_FOUR(word)",
            "ONE(name,word) LG_CONSTANT(name, 8): .quad word",
        ),
    )
