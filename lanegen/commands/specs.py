"""`lanegen list`: the shipped specs."""

from ..gen.spec.load import shipped_specs


def run() -> int:
    specs = shipped_specs()
    width = max(map(len, specs), default=0)
    for name, description in specs.items():
        print(f"{name:{width}}  {description}".rstrip())
    return 0
