"""For tests that read or edit the instructions in a `.S` file."""

from unittest.mock import patch

from lanegen import cli
from lanegen.gen.backend.common import idioms


def main(words):
    """Runs lanegen, and leaves even a large file without abbreviations."""
    with patch.object(idioms, "MIN_BYTES", float("inf")):
        return cli.main(words)
