"""The field DAG: a formula as sums, products, reductions and inverses in the base field.

A product is double width until a `Reduce` takes it, so a sum of products can share one reduction;
`defer.py` decides where. A node refers to earlier nodes by their position, which makes every pass one loop
in order.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..spec.model import Layout

# A sum's weight is the sum of its coefficients' sizes, through nested sums. Capping it caps how far a
# value can outgrow p, so the limb level always has a way to bring it back.
MAX_WEIGHT = 512


@dataclass(frozen=True)
class Input:
    name: str
    index: int


@dataclass(frozen=True)
class Const:
    value: int


@dataclass(frozen=True)
class Sum:
    """Pairs of a small coefficient and a node."""

    terms: tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Product:
    """Double width, as is every sum that holds one, until a `Reduce`."""

    left: int
    right: int


@dataclass(frozen=True)
class Reduce:
    operand: int


@dataclass(frozen=True)
class Inverse:
    operand: int


Node = Input | Const | Sum | Product | Reduce | Inverse

# A linear combination of nodes, with their coefficients.
Form = Mapping[int, int]


@dataclass(frozen=True)
class Pin:
    """A node shares a round only with others of its `group`. `operation` is its extension's product."""

    group: str
    layout: Layout
    operation: int


@dataclass(frozen=True)
class Dag:
    """`names` has a distinct name without spaces for each node, in the formula's own words."""

    prime: int
    nodes: tuple[Node, ...]
    names: tuple[str, ...]
    outputs: Mapping[str, tuple[int, ...]]
    pins: Mapping[int, Pin] = field(default_factory=dict)


def operands(node: Node) -> tuple[int, ...]:
    match node:
        case Sum(terms):
            return tuple([term for _, term in terms])
        case Product(left, right):
            return left, right
        case Reduce(operand) | Inverse(operand):
            return (operand,)
    return ()


def wide_nodes(nodes: Sequence[Node]) -> set[int]:
    wide: set[int] = set()
    for index, node in enumerate(nodes):
        if isinstance(node, Product) or (isinstance(node, Sum) and not wide.isdisjoint(operands(node))):
            wide.add(index)
    return wide


def linear_forms(nodes: Sequence[Node], max_shared: int = MAX_WEIGHT) -> list[Form]:
    """Each node with its sums expanded, so that what cancels is gone.

    A sum with several users and more than `max_shared` terms stays whole in the sums that hold it.
    """
    users = Counter(operand for node in nodes for operand in operands(node))
    forms: list[Form] = []
    for index, node in enumerate(nodes):
        if not isinstance(node, Sum):
            forms.append({index: 1})
            continue
        form: dict[int, int] = {}
        for coefficient, term in node.terms:
            whole = users[term] > 1 and len(forms[term]) > max_shared
            for atom, factor in ({term: 1} if whole else forms[term]).items():
                form[atom] = form.get(atom, 0) + coefficient * factor
        forms.append({atom: factor for atom, factor in form.items() if factor})
    return forms


def evaluate(dag: Dag, inputs: Mapping[str, Sequence[int]]) -> dict[str, tuple[int, ...]]:
    """The level's interpreter. It runs whole pairings for the self-test, where `match` would be slow."""
    values: list[int] = []
    for node in dag.nodes:
        if isinstance(node, Sum):
            value = 0
            for coefficient, term in node.terms:
                value += coefficient * values[term]
        elif isinstance(node, Product):
            value = values[node.left] * values[node.right]
        elif isinstance(node, Reduce):
            value = values[node.operand]
        elif isinstance(node, Input):
            value = inputs[node.name][node.index]
        elif isinstance(node, Const):
            value = node.value
        else:
            value = pow(values[node.operand], -1, dag.prime) if values[node.operand] else 0
        values.append(value % dag.prime)
    return {name: tuple(values[node] for node in nodes) for name, nodes in dag.outputs.items()}


def describe(dag: Dag) -> str:
    lines = []
    for index, (name, node) in enumerate(zip(dag.names, dag.nodes, strict=True)):
        names = [dag.names[operand] for operand in operands(node)]
        match node:
            case Input():
                continue
            case Const(value):
                text = hex(value)
            case Sum(terms):
                text = " ".join(f"{c:+d} {term}" for (c, _), term in zip(terms, names, strict=True))
            case _:
                text = f"{type(node).__name__.lower()}({', '.join(names)})"
        pin = dag.pins.get(index)
        lines.append(f"{name} = {text}" + (f"  pinned with {pin.group} to {pin.layout.name}" if pin else ""))
    lines += [f"out {name} = {', '.join(dag.names[n] for n in nodes)}" for name, nodes in dag.outputs.items()]
    return "\n".join(lines)
