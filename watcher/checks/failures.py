"""How a check ends when it does not pass."""


class CheckFailed(Exception):
    def __init__(self, why: str, exit_code: int | None = None, log: str | None = None) -> None:
        super().__init__(why)
        self.exit_code, self.log = exit_code, log


class Abandoned(Exception):
    """Nobody wants the result any more."""


def refuse_other_evidence(claim: str, declared: str) -> None:
    if claim != declared:
        raise CheckFailed("what the seal names is not what the operator declared")
