"""Shortens a large `.S` file with preprocessor macros for the sequences that recur in it.

An idiom is written once, as the macro's own definition, and the pattern that finds it is made from that text.
So a use expands to the very instructions that it replaced, and the machine code stays the same.
"""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from string import ascii_lowercase

# A shorter file is easier to read without macros, and would gain little.
MIN_BYTES = 200_000

_FIRST_ROUTINE = re.compile(r"^LG_(?:EXPORT|ROUTINE)\(", re.MULTILINE)
_NAMED = re.compile(r"\bK\([a-z]\w*_\w+\)|(?<=\tCALL\d\()\w+")
_MIN_CONSTANT_USES, _MIN_CALLS = 10, 40
_INSTRUCTION = re.compile(r"(?<=\n)\t(\w.*)")
_OPERAND = r"[^\s,()\[\]]*(?:\([^\s()]*\)(?:\{\w+\})?)?"
# By a parameter's name. A routine's name is expanded as an argument, so it must not look like a macro's.
_NUMBER = r"-?(?:0x[0-9a-f]+|\d*)"
_PATTERNS = {"n": _NUMBER, "k": _NUMBER, "routine": r"[a-z]\w*_\w+"}


@dataclass(frozen=True)
class Dialect:
    """One architecture's macros. Each text is `NAME(a,b) instruction; instruction`, and may use earlier ones.

    `n` and `k` are numbers. `aliases` replace single words. `forms` put an argument in register
    `r`, which become the arguments of `ARGS2(...)` and so on; `call` follows those in `CALL2(routine, ...)`.
    `constants` match whole lines of data. `separator` parts two instructions on a line.
    """

    aliases: Mapping[str, str]
    registers: Sequence[str]
    forms: Sequence[str]
    call: str
    idioms: Sequence[str]
    separator: str
    legend: str
    constants: Sequence[str] = ()


class _Idiom:
    def __init__(self, text: str, indent: str = "\t") -> None:
        self.head, self.body = text.split(" ", 1)
        self.name, *self.parameters = re.findall(r"\w+", self.head)
        self._start = "\n" + indent

    def pattern(self, **fixed: str) -> re.Pattern[str]:
        """`fixed` gives some parameters their values."""
        seen: set[str] = set()
        parts = []
        for token in re.findall(r",#n\]|##|; |\w+|.", self.body):
            if token == ",#n]":
                parts.append(rf"(?:,#(?P<n>{_NUMBER}))?\]")
            elif token in fixed or token not in self.parameters:
                parts.append({"##": "", "; ": self._start}.get(token, re.escape(fixed.get(token, token))))
            elif token in seen:
                parts.append(f"(?P={token})")
            else:
                seen.add(token)
                kind = r"\d+" if f"##{token}" in self.body else _PATTERNS.get(token, _OPERAND)
                parts.append(f"(?P<{token}>{kind})")
        return re.compile(f"{self._start}{''.join(parts)}(?=\n)")

    def use(self, found: re.Match[str]) -> str:
        """An offset that the text leaves out is 0."""
        arguments = [found[name] or "0" for name in self.parameters if name in found.re.groupindex]
        return f"{self.name}({','.join(arguments)})" if arguments else self.name

    def line(self, found: re.Match[str]) -> str:
        return self._start + self.use(found)


def abbreviated(text: str, dialect: Dialect) -> str:
    """The macros that are used get their definitions above the first routine."""
    first = _FIRST_ROUTINE.search(text)
    if not first or len(text) < MIN_BYTES:
        return text
    start = text.rindex("\n\n", 0, first.start())
    code = text[start:]
    for word, short in dialect.aliases.items():
        code = re.sub(rf"{word}(?<!\w{word})\b", short, code)
    macros = [f"{short} {word}" for word, short in dialect.aliases.items()]

    def rewrite(idioms: Iterable[_Idiom]) -> None:
        nonlocal code
        for idiom in idioms:
            code, uses = idiom.pattern().subn(idiom.line, code)
            macros.extend([f"{idiom.head} {idiom.body}"] if uses else [])

    # Fixed sequences come first, lest a part of one be taken for a call's arguments.
    idioms = [*map(_Idiom, dialect.idioms), *(_Idiom(line, "") for line in dialect.constants)]
    rewrite(idiom for idiom in idioms if not idiom.parameters)
    code = _with_arguments(code, dialect)
    macros += _argument_macros(dialect)
    counts = range(2, len(dialect.registers) + 1)
    rewrite(_Idiom(f"CALL{n}(routine,{_listed(n)}) ARGS{n}({_listed(n)}); {dialect.call}") for n in counts)
    rewrite(idiom for idiom in idioms if idiom.parameters)
    names = _short_names(code, text)
    code = _NAMED.sub(lambda found: names.get(found[0], found[0]), code)
    macros += [f"{name} {long}" for long, name in names.items()]
    for times in (8, 4, 2):
        code, uses = re.subn(rf"\b(0x[0-9a-f]{{4,}})(?:,\1\b){{{times - 1}}}", rf"TIMES{times}(\1)", code)
        macros += [f"TIMES{times}(word) {','.join(['word'] * times)}"] if uses else []
    # Indents and AArch64's optional `#` are a twentieth of what is left.
    code = _INSTRUCTION.sub(lambda found: found[1].replace("#", ""), code)
    legend = f"\n\n/* Abbreviations. {dialect.legend} */\n"
    return text[:start] + legend + "\n".join(_definition(macro, dialect.separator) for macro in macros) + code


def _short_names(code: str, text: str) -> dict[str, str]:
    """For the constants and routines that are named most: `mask_a` for one `K(mask_...)`, and so on."""
    uses, taken = Counter(_NAMED.findall(code)), set(re.findall(r"\b\w+_[a-z]\b", text))
    short = {}
    for long in sorted(uses):
        is_constant = long.startswith("K(")
        if uses[long] >= (_MIN_CONSTANT_USES if is_constant else _MIN_CALLS):
            stem = long[2:].rpartition("_")[0] if is_constant else long.partition("_")[0]
            candidates = (f"{stem}_{letter}" for letter in ascii_lowercase)
            if name := next((each for each in candidates if each not in taken), None):
                short[long] = name
                taken.add(name)
    return short


def _listed(count: int) -> str:
    return ",".join(f"a{i}" for i in range(count))


def _with_arguments(code: str, dialect: Dialect) -> str:
    """Each run of lines that fills two or more of a call's argument registers becomes one line."""
    forms = [_Idiom(form) for form in dialect.forms]
    patterns = [[(form, form.pattern(r=register)) for form in forms] for register in dialect.registers]
    starts = sorted({found.start() for _, pattern in patterns[0] for found in pattern.finditer(code)})
    call = f"\n\t{dialect.call.split()[0]} "
    pieces, done = [], 0
    for start in starts:
        arguments, end = [], start
        for choices in patterns:
            found = next(((form, match) for form, each in choices if (match := each.match(code, end))), None)
            if not found:
                break
            arguments.append(found[0].use(found[1]))
            end = found[1].end()
        if (
            start >= done
            and len(arguments) > 1
            and (len(arguments) == len(patterns) or code.startswith(call, end))
        ):
            pieces += [code[done:start], f"\n\tARGS{len(arguments)}({','.join(arguments)})"]
            done = end
    return "".join(pieces) + code[done:]


def _argument_macros(dialect: Dialect) -> list[str]:
    """A form is no macro itself: `SET` pastes its name into that of one that also takes the register."""
    macros = ["SET(r,form) SET_BY(r,FORM_##form)", "SET_BY(r,...) SET_WITH(r,__VA_ARGS__)"]
    macros.append("SET_WITH(r,how,...) how(r,__VA_ARGS__)")
    for form in map(_Idiom, dialect.forms):
        rest = ",".join(form.parameters[1:])
        macros += [f"FORM_{form.name}({rest}) SET_{form.name},{rest}", f"SET_{form.head} {form.body}"]
    for n in range(2, len(dialect.registers) + 1):
        sets = (f"SET({register},a{i})" for i, register in enumerate(dialect.registers[:n]))
        macros.append(f"ARGS{n}({_listed(n)}) {'; '.join(sets)}")
    return macros


def _definition(macro: str, separator: str) -> str:
    """AArch64's `#` is optional, and before a parameter the preprocessor would take it for its own."""
    text = re.sub(r"(?<!#)#(?!#)", "", macro).replace("; ", separator)
    return " \\\n\t".join(
        textwrap.wrap(f"#define {text}", 110, break_long_words=False, break_on_hyphens=False)
    )
