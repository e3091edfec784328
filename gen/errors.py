"""The one error type for a user's mistakes. Any other exception is our bug."""


class UserError(Exception):
    """Prints as one line: `file: key: cause`. The file or the key may be empty."""

    def __init__(self, file: str, key: str, cause: str) -> None:
        super().__init__(file, key, cause)
        self.file, self.key, self.cause = file, key, cause

    def __str__(self) -> str:
        line = ": ".join(part for part in (self.file, self.key, self.cause) if part)
        return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
