"""Decodes x86-64 with iced-x86."""

from collections.abc import Collection

import iced_x86 as iced

from ...errors import NotProved
from ...prove.instruction import (
    CARRY,
    COMPARISON,
    OVERFLOW,
    Abi,
    Computation,
    Instruction,
    Memory,
    Operand,
    Register,
    VectorRules,
    word_rule,
)
from ...prove.terms import Terms, signed
from . import narrow
from .abi import ARGUMENT_REGISTERS, SAVED_REGISTERS
from .vectors import RULES


def _names(constants: object) -> dict[int, str]:
    return {value: name.lower() for name, value in vars(constants).items() if name.isupper()}


_MNEMONICS, _REGISTERS, _KINDS = _names(iced.Mnemonic), _names(iced.Register), _names(iced.OpKind)
# As a manifest names them. Every other instruction that a proof accepts runs on any x86-64.
_FEATURES = {
    number: "avx2" if name == "avx" else name.replace("_", "")
    for number, name in _names(iced.CpuidFeature).items()
    if name.startswith(("avx", "bmi", "adx"))
}
_LONGEST = 15
_FLAGS = {CARRY: iced.RflagsBits.CF, OVERFLOW: iced.RflagsBits.OF, COMPARISON: -1}
_CF, _OF, _RAX, _RDX = (Register(name, 8) for name in (CARRY, OVERFLOW, "rax", "rdx"))


class X86Decoder:
    abi = Abi("rsp", ARGUMENT_REGISTERS, SAVED_REGISTERS, SAVED_REGISTERS, "rax", None, vector_words=8)
    alignment = 1

    def __init__(self, features: Collection[str] | None) -> None:
        self._features = features

    def decode(self, window: bytes, address: int) -> Instruction:
        raw = iced.Decoder(64, window, ip=address).decode()
        instruction = _translate(raw)
        for feature in map(_FEATURES.get, raw.cpuid_features()):
            if feature and self._features is not None and feature not in self._features:
                raise NotProved(f"it needs {feature}, which the target does not ask of the CPU")
        return instruction

    def text(self, window: bytes, address: int) -> str:
        return f"{iced.Decoder(64, window, ip=address).decode():gs}"


def _translate(raw: iced.Instruction) -> Instruction:
    if raw.op_mask or raw.segment_prefix or raw.has_lock_prefix or raw.has_rep_prefix or raw.has_repne_prefix:
        raise NotProved("no mask or prefix is modelled")
    if raw.is_stack_instruction and abs(raw.stack_pointer_increment) != 8:
        raise NotProved("the stack is modelled only in whole words")
    # Intel and AMD disagree on what an operand-size prefix does to a branch.
    if raw.flow_control != iced.FlowControl.NEXT and raw.len > _plain_length(raw):
        raise NotProved("no prefix on a branch is modelled")
    operands = tuple(_operand(raw, number) for number in range(raw.op_count))
    mnemonic, changed = _MNEMONICS[raw.mnemonic], raw.rflags_modified
    clobbers = tuple(name for name, bits in _FLAGS.items() if changed & bits)
    taken = tuple(operand for operand in operands if isinstance(operand, int))
    if mnemonic in RULES or mnemonic in narrow.MNEMONICS:
        places = tuple(operand for operand in operands if not isinstance(operand, int))
        return Instruction(
            mnemonic, places, raw.next_ip, vector=_vector_rules(mnemonic, operands), taken=taken
        )
    if explicit := _explicit(mnemonic, operands):
        return Instruction(mnemonic, explicit[1], raw.next_ip, clobbers, explicit[0], taken=taken)
    return Instruction(mnemonic, operands, raw.next_ip, clobbers)


def _explicit(mnemonic: str, operands: tuple[Operand, ...]) -> tuple[Computation, tuple[Operand, ...]] | None:
    """Arithmetic that only data goes through, with its outputs and then all of its inputs."""
    if any(not isinstance(operand, int) and operand.size != 8 for operand in operands):
        return None
    match mnemonic, operands:
        case "adc" | "adcx" | "adox", [target, source]:
            flag = _OF if mnemonic == "adox" else _CF
            return Computation(2, Terms.add_words), (target, flag, target, source, flag)
        case "sbb", [target, source]:
            sources = (0, 0) if source == target else (target, source)
            return Computation(2, Terms.subtract_words), (target, _CF, *sources, _CF)
        case "neg", [target]:
            return Computation(2, Terms.subtract_words), (target, _CF, 0, target, 0)
        case "not", [target]:
            return word_rule(lambda t, a: t.binary("sub", t.constant(-1), a)), (target, target)
        case "mulx", [high, low, source]:
            return Computation(2, Terms.multiply_words), (low, high, _RDX, source)
        case "mul", [source]:
            return Computation(2, Terms.multiply_words), (_RAX, _RDX, _RAX, source)
        case "cmovb" | "cmovae", [target, source]:
            choices = (source, target) if mnemonic == "cmovb" else (target, source)
            return word_rule(Terms.choose), (target, _CF, *choices)
        case "shrd", [target, source, int(count)] if count & 63:
            return _funnel(count & 63), (target, target, source)
        case "shld", [target, source, int(count)] if count & 63:
            return _funnel(-count & 63), (target, source, target)
    return None


def _funnel(count: int) -> Computation:
    return word_rule(lambda t, low, high: t.funnel(low, high, count))


def _vector_rules(mnemonic: str, operands: tuple[Operand, ...]) -> VectorRules:
    if any(isinstance(operand, Register) and not operand.is_vector for operand in operands):
        raise NotProved("this form of the instruction is not modelled")
    byte = operands[-1] & 0xFF if isinstance(operands[-1], int) else None
    rule = RULES.get(mnemonic)
    lanes = (lambda t, old, sources: rule(t, old, sources, byte)) if rule else None
    return VectorRules(lanes, narrow.rule(mnemonic, operands))


def _plain_length(raw: iced.Instruction) -> int:
    return iced.Encoder(64).encode(raw, raw.ip) if not raw.is_invalid else _LONGEST


def _operand(raw: iced.Instruction, number: int) -> Operand:
    kind = _KINDS[raw.op_kind(number)]
    if kind == "register":
        register = raw.op_register(number)
        if _REGISTERS[register] in ("ah", "bh", "ch", "dh"):
            raise NotProved("no high byte register is modelled")
        kinds = iced.RegisterExt.is_gpr, iced.RegisterExt.is_vector_register, iced.RegisterExt.is_k
        if not any(is_kind(register) for is_kind in kinds):
            raise NotProved("this register is not modelled")
        return Register(_REGISTERS[iced.RegisterExt.full_register(register)], iced.RegisterExt.size(register))
    if kind == "near_branch64":
        return raw.near_branch_target
    if kind.startswith("immediate"):
        return signed(raw.immediate(number))
    base, index = raw.memory_base, raw.memory_index
    plain = base == iced.Register.RIP or iced.RegisterExt.is_gpr64(base)
    if kind != "memory" or not plain or (index and not iced.RegisterExt.is_gpr64(index)):
        raise NotProved("this form of operand is not modelled")
    return Memory(
        _REGISTERS[base],
        _REGISTERS[index] if index else None,
        raw.memory_index_scale,
        signed(raw.memory_displacement),
        iced.MemorySizeExt.size(raw.memory_size),
        raw.is_broadcast,
    )
