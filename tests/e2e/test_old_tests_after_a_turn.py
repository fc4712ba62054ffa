"""`old-tests` for turns that are typed by hand, and what becomes of the clean tree."""

import shutil
from pathlib import Path

from tests.support.bed import until
from tests.support.projects import trust
from tests.support.repos import repository, write

PROJECT = 'after_turn = ["old-tests"]\n[checks]\ntest = "sh tests/run.sh"\n'


def test_a_turn_is_held_to_the_uncommitted_tests_before_it_and_prune_removes_the_orphaned_tree(bed):
    bed.configure("idle_seconds = 0.2\n")
    repo = repository(bed.folder / "project", {".panewatch.toml": PROJECT, "rate": "19", "tests/run.sh": "true"})
    write(repo, {"tests/run.sh": "grep 19 rate"})
    trust(bed.root, repo)
    agent = bed.puppet(cwd=repo)
    bed.watch()

    def check_after(files):
        agent.show("working")
        until(lambda: bed.snapshot()["panes"][0]["state"] == "working")
        write(repo, files)
        agent.show("idle")
        return until(lambda: {(bed.snapshot()["panes"][0].get("turn") or {}).get("check")} & {"passed", "failed"}).pop()

    until(lambda: list(bed.root.state.glob("checks/**/*.pack")))  # The first start point has been taken.
    assert check_after({"rate": "21", "tests/run.sh": "grep 21 rate"}) == "failed"
    assert "old-tests" in bed.run("explain", agent.pane).stdout
    assert check_after({"rate": "19", "tests/run.sh": "grep -q 19 rate"}) == "passed"

    assert bed.json("prune", "--yes")["clean_trees"] == []
    shutil.rmtree(repo)
    assert "1 clean checkout" in bed.run("prune").stderr
    (removed,) = bed.json("prune", "--yes")["clean_trees"]
    assert not Path(removed).exists()
