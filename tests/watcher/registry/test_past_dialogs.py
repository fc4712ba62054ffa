import shutil

from tests.support.bed import until
from watcher.registry.past_dialogs import PastDialogs
from watcher.registry.root import Root


def test_an_answered_dialog_that_comes_again_after_state_was_removed_is_a_new_blocker(bed):
    agent = bed.puppet()
    job = agent.dispatch()
    agent.show("blocked", "May I?")
    bed.run("approve", agent.pane)
    for folder in (bed.root.state, bed.root.locks):
        shutil.rmtree(folder)
    agent.show("blocked", "May I?")
    bed.watch("--commit")
    until(lambda: [blocker.cleared_by for blocker in bed.job(job).blockers] == ["approved", None])


def test_ids_that_an_earlier_release_kept_in_state_count_and_are_carried_over(tmp_path):
    root = Root(tmp_path)
    root.state.mkdir()
    (root.state / "dialogs.json").write_text('{"format": 1, "ids": ["old"]}')
    assert PastDialogs(root).ids() == {"old"}
    PastDialogs(root).add("new")
    shutil.rmtree(root.state)
    assert PastDialogs(root).ids() == {"old", "new"}
