"""The manual's commands run, and print what it shows. Its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def assert_shown(shown: str, printed: str) -> None:
    assert set(map(str.strip, shown.splitlines())) <= set(map(str.strip, printed.splitlines()))


@pytest.mark.full
def test_the_tutorial_runs_from_top_to_bottom(tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = ""
    for language, text in FENCED.findall((ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")):
        if language == "sh":
            done = subprocess.run(
                ["sh", "-ec", text], cwd=tmp_path, env=environment, capture_output=True, text=True
            )
            assert done.returncode == 0 and "lanegen:" not in done.stderr, text + done.stderr
            printed = done.stdout
        elif language == "text":
            assert_shown(text, printed)
        else:
            with (tmp_path / {"toml": "toy.toml", "c": "main.c"}[language]).open("a") as file:
                file.write(f"{text}\n")
    assert "up to date" in printed


@pytest.mark.full
@pytest.mark.parametrize(("position", "level"), list(enumerate(["field", "lanes", "limbs", "text"], 1)))
def test_the_traced_product_is_as_show_prints_it(lanegen, position, level):
    blocks = [text for _, text in FENCED.findall((ROOT / "docs" / "levels.md").read_text(encoding="utf-8"))]
    assert_shown(blocks[position], lanegen(*blocks[0].split()[1:-1], level).ok().out)


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text(encoding="utf-8")))
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            linked = page.parent / file if file else page
            if not linked.exists() or (anchor and anchor not in anchors(linked)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
