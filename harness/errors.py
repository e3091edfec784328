"""What the harness raises when the code under test is at fault."""


class CheckFailure(Exception):
    """Generated code gave a wrong result, broke its contract, crashed, or did not build."""


class Mismatch(Exception):
    """A function's entry in the manifest does not fit its kind or the spec."""
