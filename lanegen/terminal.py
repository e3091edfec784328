"""Notices and progress, both on standard error so that results can be piped."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from .gen.errors import one_line
from .gen.request import Progress


def notify(notices: Iterable[str]) -> None:
    for notice in notices:
        print(f"note: {one_line(notice)}", file=sys.stderr)


@contextmanager
def progress(title: str) -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield lambda done, total, name: None
        return

    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar:24}| {elapsed}{postfix}"
    with tqdm(desc=title, total=1, leave=False, dynamic_ncols=True, bar_format=layout) as bar:

        def report(done: int, total: int, name: str) -> None:
            bar.total, bar.n = max(total, done, 1), done
            bar.set_postfix_str(name)

        yield report
