"""The one error type for a user's mistakes. Any other exception is our bug."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """Prints as one line: `file: key: cause`. The file or the key may be empty."""

    def __init__(self, file: str, key: str, cause: str) -> None:
        super().__init__(file, key, cause)
        self.file, self.key, self.cause = file, key, cause

    def __str__(self) -> str:
        return one_line(": ".join(part for part in (self.file, self.key, self.cause) if part))


def one_line(text: str) -> str:
    """Names and paths come from strangers, and may hold newlines or terminal escapes."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of a message, or nothing if no known word is near."""
    folded = {choice.lower(): choice for choice in sorted(known)}
    nearest = difflib.get_close_matches(word.lower(), folded, n=1)
    return f"; did you mean '{folded[nearest[0]]}'?" if nearest else ""
