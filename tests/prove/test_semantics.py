"""The prover's instructions agree with Bochs and this CPU, and its numbers with its instructions."""

import itertools
import math
import struct
from random import Random

import pytest

from lanegen.harness.arch.x86.vectors import RULES
from lanegen.harness.calls import Buffer, Call
from lanegen.harness.calls import Pointer as Address
from lanegen.harness.prove.execute import Execution
from lanegen.harness.prove.forms import Atom, Atoms
from lanegen.harness.prove.instruction import ARITHMETIC, CONDITIONS
from lanegen.harness.prove.memory import Pointer, Region
from lanegen.harness.prove.numbers import Numbers, Unmodelled, deciders
from lanegen.harness.prove.terms import Terms, signed

from ..processors import Processor, each_processor

# A, B, C and the constant D are vector registers of each width; M is memory, and I a random byte.
FORMS = {
    ("xyz", "A,B,C M,B,C"): "vpaddq vpsubq vpandq vporq vpxorq vpaddd vpsubd vpmuldq vpmuludq vpmulld "
    "vpminud vpandnq vpunpcklqdq vpunpckhqdq vpmadd52luq vpmadd52huq",
    ("z", "M{1to8},B,C"): "vpaddq vpandq vpmuldq vpmadd52luq vpunpckhqdq",
    ("xy", "A,B,C M,B,C"): "vpand vpandn vpor vpxor",
    ("y", "A,%ymm3,C"): "vpcmpgtq",
    ("xyz", "I,A,C I,M,C $32,A,C $63,A,C $13,A,C"): "vpsllq vpsrlq vpsraq vprorq vpslld vpshufd vpermilpd",
    ("xy", "I,A,B,C I,M,B,C"): "vpblendd",
    ("xy", "A,B,C,C D,M,B,C"): "vblendvpd",
    ("y", "I,A,B,C I,M,B,C"): "vperm2i128",
    ("yz", "I,A,B,C I,M,B,C"): "vshufi64x2",
    ("yz", "I,A,C"): "vpermq",
    ("xy", "D,A,C"): "vpsignd vpshufb",
    ("xyz", "D,A,C"): "vpsllvq vpsrlvq",
    ("xyz", "$0xac,A,B,C $0xca,A,B,C $0xb8,A,B,C $0xac,A,B,D I,A,B,C I,M,B,C"): "vpternlogq",
    ("z", "A,%zmm4,C"): "vpermq",
    ("z", "A,B,%zmm4"): "vpermi2q",
    ("y", "I,%xmm0,B,C I,M,B,C"): "vinserti128",
    ("yz", "I,%xmm0,B,C I,M,B,C"): "vinserti32x4",
    ("y", "I,A,%xmm2 I,A,128(%rdi)"): "vextracti128",
    ("yz", "I,A,%xmm2 I,A,128(%rdi)"): "vextracti32x4",
    ("xyz", "M,C %xmm0,C"): "vpbroadcastq",
    ("y", "M,C"): "vbroadcasti128",
    ("yz", "M,C"): "vbroadcasti32x4",
    ("x", "M,C A,C A,128(%rdi)"): "vmovq",
    ("xy", "M,C A,C A,128(%rdi)"): "vmovdqu",
    ("xyz", "M,C A,C A,128(%rdi)"): "vmovdqu64",
}
VECTOR = """vmovdqu64 (%rsi),%zmm0; vmovdqu64 64(%rsi),%zmm1; vmovdqu64 128(%rsi),%zmm2
vpxor %xmm3,%xmm3,%xmm3; vmovdqu64 indices(%rip),%zmm4; vmovdqu64 %zmm1,128(%rdi)
{}
vmovdqu64 %zmm2,(%rdi); vmovdqu64 %zmm4,64(%rdi)"""


def word(rng):
    edge = rng.choice((0, 1 << 31, 1 << 32, 1 << 52, 1 << 63)) + rng.randint(-1, 1)
    return signed(rng.choice((edge, -edge, rng.getrandbits(64), rng.getrandbits(64))))


def vector_lines(rng):
    for (widths, forms), mnemonics in FORMS.items():
        for mnemonic, width, form in (
            (m, w, f) for m in mnemonics.split() for w in widths for f in forms.split()
        ):
            for _ in range(4 if "I" in form else 1):
                names = {"M": "8(%rsi)", "I": f"${rng.randrange(256)}"}
                names |= {letter: f"%{width}mm{number}" for number, letter in enumerate("ABC")}
                names["D"] = f"%{width}mm4"
                yield f"{mnemonic} {form.translate(str.maketrans(names))}"


def scalar_lines():
    shifts = ("shl", "shr", "sar")
    lines = [
        f"{mnemonic} {source},%rdx"
        for mnemonic in ARITHMETIC
        if mnemonic not in shifts
        for source in ("$-5", "%rcx")
    ]
    lines += [f"{mnemonic} ${count},%rdx" for mnemonic in shifts for count in (0, 7, 71)]
    lines += ["imul $24,%rcx,%rdx", "xor %edx,%edx", "push %rcx; pop %rdx"]
    lines += ["mov $-3,%edx", "mov $-3,%rdx", "movq $-3,(%rdi); mov (%rdi),%rdx"]
    lines += [f"cmp %rcx,%rdx; {jump} 1f; mov $-77,%rdx; 1:" for jump in CONDITIONS]
    # These run on constants and on symbolic data, after each way to set the carry, and then show the carry.
    data = [
        f"{mnemonic} %rcx,%rdx" for mnemonic in ("add", "sub", "and", "adc", "adcx", "sbb", "cmovb", "cmovae")
    ]
    data += [
        "sbb %rdx,%rdx",
        "neg %rdx",
        "not %rdx",
        "mulx %rcx,%rax,%rdx",
        "mulx %rcx,%rdx,%rax",
        "bswap %rdx",
    ]
    data += [
        "mulx %rcx,%rdx,%rdx",
        "lea 5(%rdx,%rcx,4),%rdx",
        "mov %ecx,%edx",
        "movzbl %cl,%edx",
        "movzwl 7(%rsi),%edx",
    ]
    data += ["xor %eax,%eax; adox %rcx,%rdx; adox %rcx,%rdx", "mov 3(%rsi),%rdx", "mov 6(%rsi),%edx"]
    for start in ("", "mov (%rsi),%rdx; mov 8(%rsi),%rcx; "):
        for carry in ("cmp %rdx,%rcx", "mov %rdx,%rax; add %rcx,%rax"):
            lines += [f"{start}{carry}; {line}; mov $0,%eax; adc $0,%rax; mov %rax,8(%rdi)" for line in data]
        lines += [f"{start}{line}" for line in ("shrd $5,%rcx,%rdx", "shld $5,%rcx,%rdx")]
        lines += [f"{start}mov %rdx,%rax; mul %rcx; mov %rax,8(%rdi)"]
        stores = ("mov %dl,9(%rdi)", "movb $-2,15(%rdi)", "mov %edx,14(%rdi)", "mov %rdx,11(%rdi)")
        lines += [f"{start}mov %rcx,8(%rdi); mov %rcx,16(%rdi); {store}" for store in stores]
    return lines


def evaluate(terms, inputs):
    leaves = {term: inputs[number] for term, (name, _, number) in enumerate(terms.nodes) if name == "input"}
    return {term: signed(value) for term, value in terms.evaluate(range(len(terms.nodes)), leaves).items()}


@each_processor
def test_each_instruction_agrees_with_the_processor(tmp_path, name):
    rng = Random(0)
    lines = list(vector_lines(rng))
    assert {line.split()[0] for line in lines} == set(RULES)
    with Processor(name, tmp_path) as processor:
        bodies = [processor.widest(VECTOR).format(line) for line in lines]
        bodies += [f"{line}\nmov %rdx,(%rdi)" for line in scalar_lines()]
        code, runner, able = processor.load(bodies, "indices: .quad 5, -3, 14, 0, 23, 9, 2, 1 << 40 | 11")
        trials, calls = [], []
        for number, trial in itertools.product(able, range(6)):
            inputs, a = [word(rng) for _ in range(24)], word(rng)
            scalars = [a, word(rng) if trial else a]
            buffers = Buffer(bytes(192), False), Buffer(struct.pack("<24q", *inputs), False)
            calls.append(Call(f"f{number}", buffers, (Address(0), Address(1), *(x % 2**64 for x in scalars))))
            trials.append((number, inputs, scalars))
        outcomes = runner.run(calls)
    for (number, inputs, scalars), outcome in zip(trials, outcomes, strict=True):
        actual, terms = struct.unpack("<24q", outcome.buffers[0]), Terms()
        words = {8 * i: terms.intern(("input", (), i)) for i in range(24)}
        given, taken = Region("r", range(192), True), Region("a", range(192), False, words)
        arguments = [Pointer(given, 0), Pointer(taken, 0), *map(terms.constant, scalars)]
        Execution(code, terms, 16).call(f"f{number}", arguments)
        values = evaluate(terms, inputs)
        assert given.words
        assert all(values[term] == actual[at // 8] for at, term in given.words.items()), bodies[number]


@pytest.mark.parametrize("added", [1, -1, 2**31, 2**31 + 1, 1 - 2**31, 2**32, 5 - 2**40])
def test_the_lesser_of_a_number_and_its_sum_with_a_constant(added):
    terms = Terms()
    x = terms.intern(("input", (), 0))
    total = terms.binary("add", x, terms.constant(added))
    either_way = terms.lesser(x, total, 32), terms.lesser(total, x, 32)
    for edge, step in itertools.product((0, 2**31, 2**32, -added), (-1, 0, 1)):
        values = evaluate(terms, [edge + step])
        assert {values[term] for term in either_way} == {min((edge + step + k) % 2**32 for k in (0, added))}


WORDS = {
    "carry": lambda t, a, b, _: t.add_words(a, b, t.below(b, a)),
    "borrow": lambda t, a, b, _: t.subtract_words(a, b, t.below(t.binary("add", a, b), a)),
    "product": lambda t, a, b, _: t.multiply_words(a, b),
    "bytes": lambda t, a, b, bits: [t.from_bytes([t.byte(a, bits % 7), t.byte(b, 0), t.byte(a, 7)])],
    "funnel": lambda t, a, b, bits: [t.binary("or", t.unary("shl", a, bits), t.unary("shr", b, 64 - bits))],
    "field": lambda t, a, _, bits: [t.binary("and", a, t.constant((1 << bits + 12) - 16))],
    "sign": lambda t, a, _, __: [t.unary("sign", a)],
}


def random_terms(rng):
    terms = Terms()
    pool = [terms.intern(("input", (), i)) for i in range(3)]
    for _ in range(40):
        a, b = rng.choice(pool[-6:]), rng.choice([*pool, terms.constant(word(rng))])
        bits = rng.choice((4, 12, 28, 30, 32, 52))
        kind = rng.choice(
            ["add", "sub", "mul", "low52", "high52", "join", "halves", "and", *["unary"] * 8, *WORDS]
        )
        if kind == "unary":
            pool.append(terms.unary(rng.choice(("shl", "shr", "sar", "mask", "extend")), a, bits))
        elif kind in WORDS:
            pool += WORDS[kind](terms, a, b, bits)
        elif kind == "halves":
            pool.append(terms.by_halves("add", a, b))
        elif kind == "and":
            pool.append(terms.binary("and", a, terms.constant((1 << bits) - 1)))
        elif kind == "mul":
            pool.append(terms.binary("mul", terms.unary("extend", a, 32), terms.unary("extend", b, 32)))
        else:
            pool.append(terms.binary(kind, a, b))
    return terms, pool


def value_of(form, values):
    return sum(c * math.prod(values[atom] for atom in monomial) for monomial, c in form.items())


@pytest.mark.parametrize(
    "seeds", [range(150), pytest.param(range(150, 1200), marks=pytest.mark.full)], ids=len
)
def test_every_number_and_bound_holds_on_random_terms(seeds):
    refused = 0
    for seed in seeds:
        rng = Random(seed)
        terms, roots = random_terms(rng)
        atoms, sizes = Atoms(hasty=seed % 2 == 1), [1 << rng.choice((3, 20, 30, 52, 63)) for _ in range(3)]
        inputs = [atoms.new(Atom(rng.choice((0, -size)), size - 1)) for size in sizes]
        samples = [
            [rng.choice((x.low, x.high, rng.randint(x.low, x.high))) for x in inputs] for _ in range(6)
        ]
        try:
            assert_holds(terms, roots, atoms, inputs, {}, samples, seed)
        except Unmodelled:
            refused += 1  # It may lose sight of the zero bits that make an `or` a sum.
    assert refused <= len(seeds) // 100


def chains(rng):
    """Conditional additions and subtractions of two words, by masks that are signs or made of carries."""
    terms = Terms()
    pool = [terms.intern(("input", (), i)) for i in range(3)]
    x = pool[:2]
    for _ in range(3):
        y = [rng.choice([*pool[-4:], terms.constant(word(rng))]) for _ in x]
        step = rng.choice((terms.add_words, terms.subtract_words))
        low, carry = step(x[0], y[0], terms.zero)
        high, carry = step(x[1], y[1], carry)
        masks = terms.binary("sub", terms.zero, carry), terms.binary("add", carry, terms.constant(-1))
        mask = rng.choice((*masks, terms.unary("sign", high)))
        if rng.random() < 0.5:
            x = [terms.select(mask, new, old) for new, old in zip((low, high), x, strict=True)]
        else:
            low, carry = step(x[0], terms.binary("and", y[0], mask), terms.zero)
            x = [low, step(x[1], terms.binary("and", y[1], mask), carry)[0]]
        pool += [*terms.multiply_words(*x), terms.unary("shr", x[1], 7), *x]
    return terms, pool


@pytest.mark.parametrize(
    "seeds", [range(150), pytest.param(range(150, 2000), marks=pytest.mark.full)], ids=len
)
def test_every_number_and_bound_holds_in_the_case_that_an_input_falls_in(seeds):
    for seed in seeds:
        rng = Random(seed)
        (terms, roots), atoms = chains(rng), Atoms(hasty=seed % 2 == 1)
        inputs = [atoms.new(Atom(0, (1 << rng.choice((2, 62, 64, 64))) - 1)) for _ in range(3)]
        sample = [rng.choice((x.low, x.high, rng.randint(x.low, x.high))) for x in inputs]
        actual = evaluate(terms, sample)
        negative = {term: actual[term] < 0 for term in deciders(terms, roots)}
        assert_holds(terms, roots, atoms, inputs, negative, [sample], seed)


def assert_holds(terms, roots, atoms, inputs, negative, samples, seed):
    numbers = Numbers(terms, atoms, inputs.__getitem__, negative, searches=seed % 4 == 2).read(
        roots, 64, True
    )
    expansions = [atoms.expand(number) for number in numbers[::4]]
    for values in samples:
        actual = evaluate(terms, values)
        for atom in atoms.all[len(inputs) :]:
            form, bits = atom.congruence or atom.definition
            value = value_of(form, values)
            values.append(signed(value, bits) if atom.congruence else value >> bits)
        for atom, value in zip(atoms.all, values, strict=True):
            assert atom.low <= value <= atom.high, seed
            assert (
                not atom.definition or value_of(atom.definition[0], values) == value << atom.definition[1]
            ), seed
        for root, number in zip(roots, numbers, strict=True):
            assert number.low <= value_of(number.form, values) == actual[root] <= number.high, seed
        for root, whole in zip(roots[::4], expansions, strict=True):
            assert value_of(whole.form, values) == actual[root] << whole.scale, seed
            assert whole.low <= actual[root] <= whole.high, seed
