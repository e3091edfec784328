"""Spells wrappers and their tests in Go, as gofmt would. What they call is in lanegen_support.go.j2."""

from collections.abc import Iterator
from functools import partial

from ...backend.common.names import comment_lines, comment_text
from ...errors import UserError
from ...spec.model import Spec
from .cases import Case
from .wrappers import Argument, Kind, Naming, Wrapper, camel_case, lowest

_KEYWORDS = """break case chan const continue default defer else fallthrough for func go goto if import
    interface map package range return select struct switch type var"""
# The predeclared names and those of the support file that a function's body uses, and its own locals.
_USED = """byte clear error false int int8 int16 len nil true uint64 unsafe address allocate both clash cut
    cores joined verdict wipe at err first second parts threads t expect item list noise"""
NAMING = Naming(
    camel_case,
    functions={"C", "Selftest", "Supports", "ErrLength", "ErrOverlap", "ErrRefused", "ErrSize", "ErrState"},
    locals={*_KEYWORDS.split(), *_USED.split()},
)
_ELEMENTS = {"uint8_t": "byte", "uint64_t": "uint64", "int8_t": "int8", "int16_t": "int16"}
# Go builds a file whose name ends in one of these only there. The list is go/build's.
_PLATFORMS = """aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd openbsd plan9
    solaris wasip1 windows zos 386 amd64 amd64p32 arm armbe arm64 arm64be loong64 mips mipsle mips64
    mips64le mips64p32 mips64p32le ppc ppc64 ppc64le riscv riscv64 s390 s390x sparc sparc64 wasm"""


def package_name(spec: Spec) -> str:
    _, *endings = spec.id.removesuffix("_test").split("_")
    if endings and endings[-1] in _PLATFORMS.split():
        cause = f"Go would build {spec.id}.c only for {endings[-1]}; choose another --name"
        raise UserError(spec.file, "--package", cause)
    name = spec.id.replace("_", "")
    return f"{name}_" if name in (*_KEYWORDS.split(), "main", "init", "documentation") else name


def function(wrapper: Wrapper, prefix: str) -> Iterator[str]:
    yield from _documentation(wrapper)
    parameters = [f"{argument.name} {_type(argument)}" for argument in wrapper.taken]
    results = [f"{argument.name} {_type(argument)}" for argument in wrapper.returned]
    results += ["err error"] if _can_fail(wrapper) else []
    ending = f"({', '.join(results)}) {{" if results else "{"
    yield f"func {wrapper.name}({', '.join(parameters)}) {ending}"
    if wrapper.export.splits:
        given = ", ".join(argument.name for argument in wrapper.taken)
        yield from (f"\treturn part{wrapper.name}(cores(), {given})", "}", "")
        yield f"func part{wrapper.name}({', '.join(['threads int', *parameters])}) {ending}"
    yield from (f"\t{line}" for line in _body(wrapper, prefix))
    yield "}"


def _documentation(wrapper: Wrapper) -> Iterator[str]:
    summary, *paragraphs = wrapper.paragraphs()
    if wrapper.has_flag:
        paragraphs.append("Where the C function returns 0, this returns ErrRefused.")
    if wrapper.uses_threads:
        paragraphs.append("It uses up to GOMAXPROCS cores.")
    for position, paragraph in enumerate([f"{wrapper.name}: {summary}", *paragraphs]):
        yield from ["//"] if position else []
        yield from map(_comment, comment_lines([paragraph]))


def _comment(line: str) -> str:
    """A user's text must not become a build constraint."""
    return f"// {line.replace('+build', '+ build')}"


def _can_fail(wrapper: Wrapper) -> bool:
    checks = wrapper.compares_lengths or wrapper.of(Kind.STATE) or any(_clashes(wrapper))
    return wrapper.has_flag or wrapper.allocates or bool(checks)


def _item(argument: Argument) -> str:
    element, size = _ELEMENTS[argument.declared.element], argument.declared.size
    return element if argument.is_flat else f"[{size}]{element}"


def _type(argument: Argument) -> str:
    match argument.kind:
        case Kind.ITEM:
            return f"*{_item(argument)}"
        case Kind.LIST | Kind.FILLED:
            return f"[]{_item(argument)}"
        case Kind.MESSAGES:
            return "[][]byte"
        case Kind.NUMBER:
            return "int"
        case Kind.RESULT:
            return _item(argument)
    return f"*{argument.state}"


def _slice(argument: Argument) -> str:
    if argument.state:
        return f"{argument.name}.memory"
    return f"{argument.name}[:]" if argument.kind in (Kind.ITEM, Kind.RESULT) else argument.name


def _clashes(wrapper: Wrapper) -> Iterator[str]:
    """Go's slices may overlap, where Rust's cannot."""
    for position, filled in enumerate(wrapper.of(Kind.FILLED)):
        for other in (*wrapper.of(Kind.FILLED)[:position], *wrapper.of(Kind.ITEM, Kind.LIST)):
            may_be_same = str(wrapper.in_place and other.kind is Kind.LIST).lower()
            yield f"clash({filled.name}, {_slice(other)}, {may_be_same})"


def _body(wrapper: Wrapper, prefix: str) -> Iterator[str]:
    def refuse(conditions: list[str], error: str) -> list[str]:
        return [f"if {' || '.join(conditions)} {{", f"\terr = {error}", "\treturn", "}"] if conditions else []

    states = wrapper.of(Kind.STATE)
    yield from refuse([f"!{state.name}.isOpen()" for state in states], "ErrState")
    for count in wrapper.of(Kind.COUNT):
        first, *others = (f"len({each.name})" for each in wrapper.lists(count))
        others += [f"{state.name}.count" for state in wrapper.states(count)]
        yield f"{count.name} := {first}"
        yield from refuse([f"{other} != {count.name}" for other in others], "ErrLength")
    yield from refuse([f"len({a.name}) != 1<<{states[0].name}.count" for a in wrapper.powers], "ErrLength")
    yield from refuse(list(_clashes(wrapper)), "ErrOverlap")
    if wrapper.export.splits:
        yield from _split(wrapper)
    if wrapper.adder:
        yield from _by_halves(wrapper)
    for argument in wrapper.arguments:
        yield from _prepare(wrapper, argument, prefix)
    passed = ", ".join(_passed(argument, prefix) for argument in wrapper.arguments)
    call = f"C.{prefix}_{wrapper.export.name}({passed})"
    yield f"err = verdict({call})" if wrapper.has_flag else call
    if wrapper.export.spends:
        yield f"{states[0].name}.Close()"
    if wrapper.returned or _can_fail(wrapper):
        yield "return"


def _prepare(wrapper: Wrapper, argument: Argument, prefix: str) -> Iterator[str]:
    name, declared, count = argument.name, argument.declared, wrapper.count
    if argument.kind is Kind.MESSAGES:
        yield f"{name}Joined, {wrapper.of(Kind.LENGTHS)[0].name} := joined({name})"
    elif argument.kind in (Kind.WORK, Kind.MADE):
        items, memory = count.name if count else "0", f"{name}Memory" if argument.state else name
        room = f"min({items}, {declared.enough})" if declared.enough else items
        size = f"C.{prefix}_{declared.sized_by}(C.size_t({room}))" if declared.sized_by else declared.size
        yield from (f"{memory}, err := allocate({size})", "if err != nil {", "\treturn", "}")
        if argument.state:
            yield f"{name} = new{argument.state}({memory}, {items})"
        elif wrapper.is_secret:
            yield f"defer wipe({name})"


def _passed(argument: Argument, prefix: str) -> str:
    declared = argument.declared
    if declared.role == "count":
        return f"C.size_t({argument.name})"
    pointer = f"address({argument.name + 'Joined' if argument.kind is Kind.MESSAGES else _slice(argument)})"
    if declared.role != "work":
        return f"(*C.{declared.element})({pointer})"
    return pointer if declared.sized_by else f"(*C.{prefix}_{declared.name})({pointer})"


def _split(wrapper: Wrapper) -> Iterator[str]:
    assert wrapper.count
    lists, name = wrapper.lists(wrapper.count), f"part{wrapper.name}"
    yield f"if at := cut({wrapper.count.name}, threads, {wrapper.grain}); at > 0 {{"
    yield from _both(wrapper, name, "threads/2", "threads-threads/2")
    if wrapper.export.splits == "sum":
        scalars = lists[1].declared
        scalar = f"{{{lowest(scalars)}: 1}}" if scalars.size > 1 else "1"
        yield f"\treturn {name}(1, parts[:], {_type(lists[1])}{{{scalar}, {scalar}}})"
    elif wrapper.export.splits == "state":
        yield f"\treturn new{wrapper.returned[0].state}(nil, {wrapper.count.name}, parts[:]...), nil"
    else:
        yield "\treturn"
    yield "}"


def _by_halves(wrapper: Wrapper) -> Iterator[str]:
    (state,) = wrapper.of(Kind.STATE)
    yield f"if {state.name}.halves != nil {{"
    yield f"\tat := {state.name}.halves[0].count"
    yield from _both(wrapper, wrapper.name)
    yield from (f"\treturn {wrapper.adder}(parts[:])", "}")


def _both(wrapper: Wrapper, callee: str, *threads: str) -> Iterator[str]:
    """Calls a function at once on the items before `at` and on the rest. Any results go to `parts`."""
    assert wrapper.count
    yield from (f"\tvar parts [2]{_type(result)}" for result in wrapper.returned)
    for side, (name, span) in enumerate((("first", "[:at]"), ("second", "[at:]"))):
        cut = dict.fromkeys(wrapper.lists(wrapper.count), span)
        cut |= dict.fromkeys(wrapper.of(Kind.STATE), f".halves[{side}]")
        given = [*threads[side : side + 1], *(each.name + cut.get(each, "") for each in wrapper.taken)]
        yield f"\t{name} := func() (err error) {{"
        yield f"\t\t{f'parts[{side}], ' if wrapper.returned else ''}err = {callee}({', '.join(given)})"
        yield from ("\t\treturn", "\t}")
    if wrapper.returned:
        yield from ("\tif err = both(first, second); err != nil {", "\t\treturn", "\t}")
    else:
        yield "\terr = both(first, second)"


def test(case: Case, number: int) -> Iterator[str]:
    wrapper = case.wrapper
    value = partial(case.value, reader='{}[{}]("{}")', messages="[][]byte{{{}}}", item=_item)
    yield _comment(comment_text(case.title))
    yield f"func Test{wrapper.name}_{number}(t *testing.T) {{"
    filled = wrapper.of(Kind.FILLED)
    yield from (f"\t{each.name} := noise({value(each)})" for each in filled)
    given = ", ".join(each.name if each in filled else value(each) for each in wrapper.taken)
    results = [*(each.name for each in wrapper.returned), *(["err"] if _can_fail(wrapper) else [])]
    yield f"\t{', '.join(results)}{' := ' if results else ''}{wrapper.name}({given})"
    if _can_fail(wrapper):
        yield f"\texpect(t, err, {'ErrRefused' if case.refused else 'nil'})"
    yield from (f"\texpect(t, &{each.name}, {value(each)})" for each in wrapper.returned)
    yield from (f"\texpect(t, {each.name}, {value(each)})" for each in filled)
    yield "}"
