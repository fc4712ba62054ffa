"""The kinds of `--require`, by how their results behave."""

from typing import Literal, get_args

Polled = Literal["git-push", "file", "http", "command"]
"""They wait for something to become true, so a failure is tried again. The seal must carry evidence for each."""
RunOnce = Literal["check", "named"]
"""A result stands while the seal and the tree do, so a flaky test cannot pass by being tried again."""
OfTheTree = Literal["changes", "commit", "keep"]
"""They compare the work tree with the start point. They run nothing, and are read afresh in every round."""
Kind = Literal["report", Polled, RunOnce, OfTheTree, "old-tests"]

TEST = "test"
OLD_TESTS: Kind = "old-tests"
"""It runs once, as a check does, but needs a start point."""
POLLED: tuple[Kind, ...] = get_args(Polled)
RUN_ONCE: tuple[Kind, ...] = get_args(RunOnce)
OF_THE_TREE: tuple[Kind, ...] = get_args(OfTheTree)
NEED_A_START: tuple[Kind, ...] = (*OF_THE_TREE, OLD_TESTS)
_BY_NAME: dict[str, Kind] = {kind: kind for kind in get_args(Kind) if kind != "named"} | {"https": "http"}


def kind_of(require: str) -> Kind:
    """Any other word is the name of one of the project's checks."""
    return _BY_NAME.get(require.partition(":")[0], "named")


def to_verify(require: tuple[str, ...]) -> tuple[str, ...]:
    """`old-tests` says something only once `test` has passed, so it brings that along, and comes last."""
    others = tuple(text for text in require if text not in ("report", OLD_TESTS))
    return tuple(dict.fromkeys((*others, TEST, OLD_TESTS))) if OLD_TESTS in require else others
