"""What the harness raises when the code under test is at fault."""


class CheckFailure(Exception):
    """Generated code gave a wrong result, broke its contract, crashed, or did not build."""


class Mismatch(Exception):
    """A function's entry in the manifest does not fit its kind or the spec."""


class NotProved(Exception):
    """The prover cannot show a claim. The code may still be right."""


class OnlyTested(NotProved):
    """The claim is of a kind that the prover does not attempt, so nothing points to a fault."""
