"""Whatever a released header declared is still declared. Lines of `declared/` are added, never changed."""

import re
from pathlib import Path

import pytest

RELEASED = sorted(Path(__file__).with_name("declared").glob("*.txt"))


def declarations(header):
    """Prototypes without their parameters' names, macros, and the types whose size is fixed."""
    text = header.read_text(encoding="utf-8")
    prototypes = re.findall(r"^\w+ lg_\w+\(.*\);$", text, re.MULTILINE)
    return {
        *(re.sub(r"( |(?<=\*))\w+(?=(\[\d+\])?[,)])", "", line) for line in prototypes),
        *re.findall(r"\bLG_\w+", text),
        *re.findall(r"^typedef .*_state;$", text, re.MULTILINE),
    }


@pytest.mark.parametrize("listing", RELEASED, ids=lambda path: path.stem)
def test_a_shipped_header_keeps_what_it_has_declared(checkout, listing):
    (header,) = (checkout / "out" / listing.stem).glob("*.h")
    released = set(listing.read_text().splitlines())
    assert released and released - declarations(header) == set()


def test_every_shipped_spec_is_listed(checkout):
    assert [path.stem for path in RELEASED] == sorted(path.stem for path in checkout.glob("specs/*.toml"))
