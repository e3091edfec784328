"""Cuts short a computation that takes too long."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


class TooSlow(BaseException):
    """Not an Exception, so that nothing on the way up takes it for a failure of its own."""


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Raises TooSlow anywhere in the body, which must hold no resource. Windows has no timer, and waits."""
    if not hasattr(signal, "setitimer"):
        yield
        return
    earlier = signal.signal(signal.SIGALRM, _give_up)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)


def _give_up(number: int, frame: FrameType | None) -> None:
    raise TooSlow
