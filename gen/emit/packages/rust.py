"""Spells wrappers and their tests in Rust. What they call is in support.rs.j2."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from ...backend.common.names import comment_lines, comment_text
from ...spec.procedures.model import Export
from .cases import Case
from .wrappers import Argument, Kind, Naming, Wrapper, lowest

_KEYWORDS = """abstract as async await become box break const continue crate do dyn else enum extern false
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static
    struct super trait true try type typeof unsafe unsized use virtual where while yield"""
NAMING = Naming(
    str.lower,
    functions={*_KEYWORDS.split(), "selftest", "supports"},
    locals={*_KEYWORDS.split(), "done", "threads", "at", "first", "second", "item", "list", "noise"},
)
_ELEMENTS = {"uint8_t": "u8", "uint64_t": "u64", "int8_t": "i8", "int16_t": "i16", "size_t": "usize"}
_NEEDS_HEAP = '#[cfg(feature = "alloc")]'


def crate_name(name: str) -> str:
    """Cargo refuses a keyword, and one of Rust's own libraries would be hidden."""
    own = ("std", "core", "alloc", "test", "proc-macro", "proc_macro", "cc", "rayon")
    return f"{name}-sys" if name in (*_KEYWORDS.split(), *own) else name


def foreign(export: Export, prefix: str) -> str:
    def declared(position: int) -> str:
        parameter = export.parameters[position]
        element = "core::ffi::c_void" if parameter.role == "work" else _ELEMENTS[parameter.element]
        pointer = f"*{'const' if parameter.role == 'in' else 'mut'} {element}"
        return f"_: {'usize' if parameter.role == 'count' else pointer}"

    result = {"void": "", "int": " -> core::ffi::c_int", "size_t": " -> usize"}[export.returns]
    return (
        f"pub fn {prefix}_{export.name}({', '.join(map(declared, range(len(export.parameters))))}){result};"
    )


def function(wrapper: Wrapper, prefix: str) -> Iterator[str]:
    yield from _documentation(wrapper)
    if _needs_heap(wrapper):
        yield _NEEDS_HEAP
    parameters = [f"{argument.name}: {_type(wrapper, argument)}" for argument in wrapper.taken]
    yield f"pub fn {wrapper.name}({', '.join(parameters)}){_result(wrapper)} {{"
    if wrapper.export.splits:
        yield f"    fn part({', '.join(['threads: usize', *parameters])}){_result(wrapper)} {{"
        yield from (f"        {line}" for line in _body(wrapper, prefix))
        yield "    }"
        yield f"    part(support::threads(), {', '.join(argument.name for argument in wrapper.taken)})"
    else:
        yield from (f"    {line}" for line in _body(wrapper, prefix))
    yield "}"


def _documentation(wrapper: Wrapper) -> Iterator[str]:
    paragraphs = wrapper.paragraphs()
    if wrapper.has_flag:
        paragraphs.append("Where the C function returns 0, this returns Error::Refused.")
    if wrapper.uses_threads:
        paragraphs.append("With the feature rayon, it uses every core.")
    for position, paragraph in enumerate(paragraphs):
        yield from ["///"] if position else []
        yield from (f"/// {_plain_markdown(line)}" for line in comment_lines([paragraph]))


def _plain_markdown(line: str) -> str:
    """A user's text must not open a code block, which `cargo test` would run, nor a link or a list."""
    escaped = re.sub(r"[`~*<>\[\]#|]|^[-+=]", r"\\\g<0>", line)
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", escaped)


def _needs_heap(wrapper: Wrapper) -> bool:
    return wrapper.allocates or wrapper.maker is not None


def _can_fail(wrapper: Wrapper) -> bool:
    return wrapper.has_flag or wrapper.allocates or wrapper.compares_lengths


def _item(argument: Argument) -> str:
    element, size = _ELEMENTS[argument.declared.element], argument.declared.size
    return element if argument.is_flat else f"[{element}; {size}]"


def _type(wrapper: Wrapper, argument: Argument) -> str:
    match argument.kind:
        case Kind.ITEM:
            return f"&{_item(argument)}"
        case Kind.LIST:
            return f"&[{_item(argument)}]"
        case Kind.FILLED:
            return f"&mut [{_item(argument)}]"
        case Kind.MESSAGES:
            return "&[impl AsRef<[u8]> + Sync]"
        case Kind.NUMBER:
            return "usize"
        case Kind.RESULT:
            return _item(argument)
    if argument.kind is Kind.MADE or wrapper.export.spends:
        return argument.state
    return f"&{'' if argument.declared.role == 'in' else 'mut '}{argument.state}"


def _tuple(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"({', '.join(parts)})"


def _result(wrapper: Wrapper) -> str:
    values = _tuple([_type(wrapper, argument) for argument in wrapper.returned])
    if _can_fail(wrapper):
        return f" -> Result<{values}, Error>"
    return f" -> {values}" if wrapper.returned else ""


def _body(wrapper: Wrapper, prefix: str) -> Iterator[str]:
    for count in wrapper.of(Kind.COUNT):
        lengths = [f"{each.name}.len()" for each in wrapper.lists(count)]
        lengths += [f"{state.name}.count" for state in wrapper.states(count)]
        value = f"support::same(&[{', '.join(lengths)}])?" if len(lengths) > 1 else lengths[0]
        yield f"let {count.name} = {value};"
    for each in wrapper.powers:
        yield f"support::same(&[{each.name}.len(), 1 << {wrapper.of(Kind.STATE)[0].name}.count])?;"
    if wrapper.export.splits:
        yield from _split(wrapper)
    if wrapper.adder:
        yield from _by_halves(wrapper)
    for argument in wrapper.arguments:
        yield from _prepare(wrapper, argument, prefix)
    yield "// SAFETY: each buffer has the length that the header asks for, and no output is shared."
    call = f"unsafe {{ sys::{prefix}_{wrapper.export.name}({', '.join(map(_passed, wrapper.arguments))}) }};"
    yield f"let done = {call}" if wrapper.has_flag else call
    values = _tuple([argument.name for argument in wrapper.returned])
    if wrapper.has_flag:
        yield f"support::verdict(done, {values})"
    elif _can_fail(wrapper):
        yield f"Ok({values})"
    elif wrapper.returned:
        yield values


def _prepare(wrapper: Wrapper, argument: Argument, prefix: str) -> Iterator[str]:
    name, declared, count = argument.name, argument.declared, wrapper.count
    if argument.kind is Kind.RESULT:
        yield f"let mut {name} = [0; {declared.size}];"
    elif argument.kind is Kind.MESSAGES:
        yield f"let ({name}, {wrapper.of(Kind.LENGTHS)[0].name}) = support::joined({name});"
    elif argument.kind is Kind.STATE and wrapper.export.spends:
        yield f"let mut {name} = {name};"
    elif argument.kind in (Kind.WORK, Kind.MADE):
        items = count.name if count else "0"
        room = f"{items}.min({declared.enough})" if declared.enough else items
        size = (
            f"unsafe {{ sys::{prefix}_{declared.sized_by}({room}) }}" if declared.sized_by else declared.size
        )
        memory = f"support::Memory::new({size}, {str(wrapper.is_secret).lower()})?"
        made = f"{argument.state} {{ memory: {memory}, count: {items}, halves: None }}"
        yield f"let mut {name} = {made if argument.state else memory};"


def _passed(argument: Argument) -> str:
    if argument.declared.role == "count":
        return argument.name
    buffer = f"{argument.name}.memory" if argument.state else argument.name
    return f"{buffer}.{'as_ptr' if argument.declared.role == 'in' else 'as_mut_ptr'}().cast()"


def _split(wrapper: Wrapper) -> Iterator[str]:
    assert wrapper.count
    lists = wrapper.lists(wrapper.count)

    def part(threads: str, side: int) -> str:
        given = (f"{each.name}.{side}" if each in lists else each.name for each in wrapper.taken)
        return f"|| part({threads}, {', '.join(given)})"

    yield f"if let Some(at) = support::cut({wrapper.count.name}, threads, {wrapper.grain}) {{"
    for each in lists:
        yield f"    let {each.name} = {each.name}.split_at{'_mut' if each.kind is Kind.FILLED else ''}(at);"
    yield "    let (first, second) = support::join("
    yield f"        {part('threads / 2', 0)},"
    yield f"        {part('threads - threads / 2', 1)},"
    yield "    );"
    if wrapper.export.splits == "sum":
        scalars = lists[1].declared
        digits = f"core::array::from_fn(|i| (i == {lowest(scalars)}).into())"
        yield f"    let one = {digits if scalars.size > 1 else 1};"
        yield "    return part(1, &[first?, second?], &[one; 2]);"
    elif wrapper.export.splits == "state":
        whole = f"memory: support::Memory::NONE, count: {wrapper.count.name}, halves"
        yield "    let halves = Some(alloc::boxed::Box::new([first?, second?]));"
        yield f"    return Ok({wrapper.of(Kind.MADE)[0].state} {{ {whole} }});"
    else:
        yield "    return first.and(second);"
    yield "}"


def _by_halves(wrapper: Wrapper) -> Iterator[str]:
    (state,), lists = wrapper.of(Kind.STATE), wrapper.of(Kind.LIST)

    def half(side: int) -> str:
        parts = {state: f"&halves[{side}]", **{each: f"{each.name}.{side}" for each in lists}}
        return f"|| {wrapper.name}({', '.join(parts.get(each, each.name) for each in wrapper.taken)})"

    yield f"if let Some(halves) = &{state.name}.halves {{"
    yield from (f"    let {each.name} = {each.name}.split_at(halves[0].count);" for each in lists)
    yield f"    let (first, second) = support::join({half(0)}, {half(1)});"
    yield f"    return {wrapper.adder}(&[first?, second?]);"
    yield "}"


def test(case: Case, number: int) -> Iterator[str]:
    wrapper = case.wrapper
    value = partial(case.value, reader='{}::<{}>("{}")', messages="Vec::<Vec<u8>>::from([{}])", item=_item)
    yield f"// {comment_text(case.title)}"
    yield "#[test]"
    if _needs_heap(wrapper):
        yield _NEEDS_HEAP
    yield f"fn {wrapper.name.rstrip('_')}_{number}() {{"
    filled = wrapper.of(Kind.FILLED)
    yield from (f"    let mut {each.name} = noise({value(each)});" for each in filled)
    given = (f"&mut {each.name}" if each in filled else f"&{value(each)}" for each in wrapper.taken)
    call, expected = f"crate::{wrapper.name}({', '.join(given)})", _tuple([*map(value, wrapper.returned)])
    if _can_fail(wrapper):
        expected = "Err(Error::Refused)" if case.refused else f"Ok({expected})"
    yield f"    {call};" if expected == "()" else f"    assert_eq!({call}, {expected});"
    yield from (f"    assert_eq!({each.name}, {value(each)});" for each in filled)
    yield "}"
