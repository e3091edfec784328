"""The macros that shorten a large AArch64 file. Results come first, and a bare number names a register."""

from ..common.idioms import Dialect

_FRAMES = (
    "ENTER LG_SIGN; stp x29,x30,[sp, #-16]!; LG_PUSHED(16); mov x29,sp; LG_ANCHORED",
    "RETURN LG_LEAVING; ldp x29,x30,[sp],#16; LG_POPPED(16); LG_AUTHENTICATE; ret",
    "PROBE sub sp,sp,#0x1000; str xzr,[sp]",
    "CLEAR_128_BYTES stp xzr,xzr,[sp, #-128]!; "
    + "; ".join(f"stp xzr,xzr,[sp, #{n}]" for n in range(16, 128, 16)),
    "CLEAR_SCRATCH " + "; ".join(f"mov x{n},#0" for n in range(1, 18)),
    "CLEAR_VECTORS " + "; ".join(f"movi v{n}.16b,#0" for n in (*range(8), *range(16, 32))),
    "TABLE(r,name) adrp r,PAGE(name); add r,r,LOW(name)",
    "NEXT(i,n,k,label) add i,i,#n; cmp i,#k; b.lt label",
    "SAVE(bank,n,size,a,c) stp a,c,[sp, #n]; LG_SAVED(bank,n,size,a,c)",
    "RESTORE(n,a,c) ldp a,c,[sp, #n]; LG_RESTORED(a,c)",
)
_WORDS = (
    "MUL(low,high,a,c) mul x##low,x##a,x##c; umulh x##high,x##a,x##c",
    "ADCS(r,a) adcs x##r,x##r,x##a",
    "ADDS(r,a) adds x##r,x##r,x##a",
    "SBCS(r,a) sbcs x##r,x##r,x##a",
    "MAC_FIRST(r,t,low,high,a,c) MUL(low,high,a,c); ADDS(r,low); ADCS(t,high)",
    "MAC(r,t,low,high,a,c) MUL(low,high,a,c); ADCS(r,low); ADCS(t,high)",
    "ROW2(a,low,high,c,e,r,t,u,y) MAC_FIRST(r,t,low,high,a,c); MAC(u,y,low,high,a,e)",
    "ADCS2(r,a,t,c) ADCS(r,a); ADCS(t,c)",
    *(f"{op.upper()}X(r,t,at,n) {op} x##r,x##t,[at,#n]" for op in ("ldp", "stp")),
    "INDEX(r,at,n,i) add r,at,#n; add r,r,x##i",
)
# Four lanes of 64 bits are two registers, `low` and `high`.
_PRODUCTS = [
    idiom
    for op in ("smull", "smlal", "smlsl", "umull", "umlal")
    for idiom in (
        f"{op.upper()}(low,high,a,c) {op} v##low.2d,v##a.2s,v##c.2s; {op}2 v##high.2d,v##a.4s,v##c.4s",
        f"{op.upper()}_N(low,high,a,c,n) {op} v##low.2d,v##a.2s,v##c.s[n]; "
        f"{op}2 v##high.2d,v##a.4s,v##c.s[n]",
    )
] + [
    "SMLAL_2(c,low,high,a,r,t,e) SMLAL(low,high,a,c); SMLAL(r,t,e,c)",
    "SMLAL_N2(a,c,low,high,n,r,t,k) SMLAL_N(low,high,a,c,n); SMLAL_N(r,t,a,c,k)",
    "SMLAL_LO(r,a,c,n) smlal v##r.2d,v##a.2s,v##c.s[n]",
    "SMLAL_HI(r,a,c,n) smlal2 v##r.2d,v##a.4s,v##c.s[n]",
    "WIDEN(low,a) sxtl v##low.2d,v##a.2s; sxtl2 v##a.2d,v##a.4s",
]
_SHAPES = {
    **{op.upper(): (op, "2d") for op in ("add", "sub")},
    **{op.upper(): (op, "16b") for op in ("and", "eor", "orr", "bic", "bit", "bif", "bsl")},
    **{f"{op.upper()}W": (op, "4s") for op in ("add", "sub", "uzp1", "uzp2", "trn1", "trn2")},
    **{f"{op.upper()}D": (op, "2d") for op in ("zip1", "zip2")},
    **{f"{op.upper()}H": (op, "8h") for op in ("add", "sub", "mul", "mls", "sqrdmulh")},
}
_VECTORS = [
    *(
        idiom
        for name, (op, shape) in _SHAPES.items()
        for idiom in (
            f"{name}(r,a) {op} v##r.{shape},v##r.{shape},v##a.{shape}",
            f"{name}3(r,a,c) {op} v##r.{shape},v##a.{shape},v##c.{shape}",
        )
    ),
    *(f"{op}_2(r,t,a,c) {op}(r,a); {op}(t,c)" for op in ("ADD", "SUB", "AND", "EOR")),
    *(f"{op.upper()}(r,a,n) {op} v##r.2d,v##a.2d,#n" for op in ("ssra", "usra", "sshr", "ushr", "shl")),
    *(f"{op}_2(r,t,a,c,n) {op}(r,a,n); {op}(t,c,n)" for op in ("SSRA", "USRA", "SSHR", "USHR", "SHL")),
    "CARRY(r,t,a,c,n,mask) SSRA_2(r,t,a,c,n); AND_2(a,c,mask,mask)",
    "UCARRY(r,t,a,c,n,mask) USRA_2(r,t,a,c,n); AND_2(a,c,mask,mask)",
    "MOV(r,a) mov v##r.16b,v##a.16b",
    *(f"{op.upper()}(r,at,n) {op} q##r,[at,#n]" for op in ("ldr", "str")),
    *(f"{op.upper()}(r,t,at,n) {op} q##r,q##t,[at,#n]" for op in ("ldp", "stp")),
    "LDR_2(at,r,n,t,k) LDR(r,at,n); LDR(t,at,k)",
    "ADD_BOTH(r,t,a,at,n) LDR(a,at,n); ADD_2(r,t,a,a)",
]

DIALECT = Dialect(
    aliases={},
    registers=[f"x{n}" for n in range(8)],
    forms=(
        "G(r,n,k) add r,sp,#n; add r,r,#k",
        "F(r,n) add r,sp,#n",
        "Q(r,n,k) ldr r,[sp,#n]; add r,r,#k",
        "P(r,n) ldr r,[sp,#n]",
        "A(r,a,n) add r,a,#n",
        "N(r,n) mov r,#n",
        "V(r,a) mov r,x##a",
    ),
    call="bl R(routine)",
    idioms=(*_FRAMES, *_WORDS, *_PRODUCTS, *_VECTORS),
    separator=" LG_AND ",
    legend="A bare number names a register. W, H and D stand for lanes of 32, 16 and 64 bits.\n"
    " * A call's argument is F(n) or G(n,k), n or n + k bytes into the frame; P(n), the pointer at sp + n;\n"
    " * Q(n,k), that pointer plus k; A(a,n), a plus n; N(n), a number; or V(a), a register.",
)
