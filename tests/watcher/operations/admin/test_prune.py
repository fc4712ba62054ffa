import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from tests.support.bed import PANEWATCH, until
from watcher.files import is_locked, locked
from watcher.operations.admin.prune import carry_out, plan
from watcher.registry import agent_starts, environments


@pytest.fixture
def puppet(bed):
    return bed.puppet()


def end(bed, puppet, job_id, sent=True):
    puppet.finish(job_id)
    bed.run("complete", job_id, "--reason", "read it")
    if sent:
        bed.context.engine.mark_sent(job_id, bed.job(job_id).seq)
    return job_id


def finished(bed, puppet, sent=True):
    return end(bed, puppet, puppet.dispatch("--type", "loop"), sent)


def traces(bed, job_id):
    return sorted(path for path in bed.folder.rglob("*") if job_id in str(path))


def prune(bed, **options):
    return bed.json("prune", "--older-than", "0", "--yes", **options)


def test_a_script_sees_the_list_and_removes_every_attempt_only_with_yes(bed, puppet):
    job_id = finished(bed, puppet)
    first = puppet.work_dir(job_id)
    bed.run("redispatch", job_id, "--iteration", "2")
    end(bed, puppet, job_id)
    before = traces(bed, job_id)

    listed = bed.run("prune", "--older-than", "0", stdin="y\n")
    assert str(first) in listed.stdout and "--yes removes 1 job" in listed.stderr
    assert not bed.json("prune", "--older-than", "0")["removed"]
    assert bed.json("prune", "--yes")["jobs"] == []
    assert traces(bed, job_id) == before

    assert prune(bed)["jobs"][0]["work_dirs"] == [str(first), str(first.with_name("2"))]
    assert traces(bed, job_id) == []
    assert bed.lines("audit")[-1]["event"] == "pruned"


@pytest.mark.parametrize(("answer", "says"), [("n", "nothing was removed"), ("y", "removed 1 job")])
def test_a_terminal_is_asked(bed, puppet, answer, says):
    job_id, pane = finished(bed, puppet), bed.shell()
    bed.type(pane, f"{PANEWATCH} prune --older-than 0")
    until(lambda: "[y/N]" in bed.screen(pane))
    assert job_id in bed.screen(pane)
    bed.type(pane, answer)
    until(lambda: says in bed.screen(pane))
    assert bed.context.engine.store.exists(job_id) == (answer == "n")


def test_active_unsent_and_unreadable_jobs_stay(bed, puppet):
    unsent, unreadable, active = finished(bed, puppet, sent=False), finished(bed, puppet), puppet.dispatch()
    bed.context.engine.mark_sent(active, bed.job(active).seq)
    Path(bed.context.engine.store.path(unreadable)).write_text("{")
    before = [traces(bed, job_id) for job_id in (unsent, unreadable, active)]
    done = bed.run("prune", "--older-than", "0", "--yes")
    assert "unsent" in done.stderr and f"{unreadable} is set aside" in done.stderr
    assert [traces(bed, job_id) for job_id in (unsent, unreadable, active)] == before


def test_a_redispatch_after_the_listing_keeps_the_job(bed, puppet):
    job_id = finished(bed, puppet)
    planned = plan(bed.context, 0)
    assert len(planned.jobs) == 1
    bed.run("redispatch", job_id, "--iteration", "2")
    assert carry_out(bed.context, planned).jobs == ()
    end(bed, puppet, job_id)
    assert carry_out(bed.context, planned).jobs == ()
    assert puppet.work_dir(job_id).with_name("1").is_dir()


def test_a_redispatch_that_races_it_gets_the_whole_job_or_none(bed, puppet):
    job_id = finished(bed, puppet)
    planned = plan(bed.context, 0)
    with ThreadPoolExecutor() as pool, locked(bed.root.locks / "dispatch"):
        redispatch = bed.start("redispatch", job_id, "--iteration", "2")
        pane_lock = bed.context.pane_file(bed.root.locks, bed.context.address, puppet.pane)
        until(lambda: is_locked(pane_lock))
        pruning = pool.submit(carry_out, bed.context, planned)
    if pruning.result().jobs:
        assert redispatch.wait() == 2 and traces(bed, job_id) == [] and len(puppet.prompts) == 1
    else:
        assert redispatch.wait() == 0 and puppet.work_dir(job_id).with_name("1").is_dir()


@pytest.mark.parametrize("level", range(-1, 4))
def test_no_link_is_followed(bed, puppet, level):
    job_id = finished(bed, puppet)
    inner = puppet.work_dir(job_id) / "spool"
    (inner / "precious").write_text("mine")
    link, target = [inner, *inner.parents][level + 1], bed.folder / "elsewhere"
    link.rename(target)
    link.symlink_to(target)
    before = sorted(target.rglob("*"))
    assert len(prune(bed)["jobs"]) == 1
    assert sorted(target.rglob("*")) == before


def test_only_folders_made_for_this_job_go(bed, puppet):
    job_id = finished(bed, puppet)
    work_dir = puppet.work_dir(job_id)
    shutil.copytree(work_dir, work_dir.with_name("1.old-0a1b2c3d"))
    (work_dir / "attempt.key").write_text("ab" * 32)
    work_dir.with_name("notes").mkdir()
    prune(bed)
    assert sorted(os.listdir(work_dir.parent)) == ["1", "notes"]


def test_a_record_that_names_some_other_folder_does_not_get_it_removed(bed, puppet):
    job_id, other = finished(bed, puppet), bed.folder / "a" / "b" / "c" / "1"
    other.mkdir(parents=True)
    job = bed.job(job_id)
    moved = replace(job, binding=replace(job.binding, work_dir=str(other)))
    Path(bed.context.engine.store.path(job_id)).write_bytes(msgspec.json.encode(moved))
    assert prune(bed)["jobs"][0]["work_dirs"] == []
    assert other.is_dir()


def test_a_job_whose_files_cannot_go_keeps_its_record(bed, puppet):
    job_id = finished(bed, puppet)
    shutil.rmtree(bed.root.prompts / job_id)
    (bed.root.prompts / job_id).touch()
    assert job_id in prune(bed, code=1)["failures"][0]
    (bed.root.prompts / job_id).unlink()
    assert len(prune(bed)["jobs"]) == 1


def test_old_segments_go_but_not_the_live_log_nor_an_active_jobs_trail(bed, puppet):
    puppet.dispatch()
    old, recent = (bed.root.audit.folder / f"log.00000{number}.jsonl" for number in (1, 2))
    for path in (old, recent):
        path.write_text("{}\n")
    for path in (old, bed.root.audit.path):
        os.utime(path, (time.time() - 3600,) * 2)
    assert bed.json("prune", "--yes")["logs"] == []
    assert prune(bed)["logs"] == [str(old)]
    assert sorted(bed.root.audit.folder.iterdir()) == [recent, bed.root.audit.path]


def test_the_secrets_that_a_crash_left_of_an_ended_job_go_with_it(bed, puppet):
    job_id = finished(bed, puppet)
    environments.keep(bed.root, job_id, {"KEY": "secret"})
    agent_starts.keep(bed.root, job_id, agent_starts.AgentStart(["agent"], {"KEY": "secret"}))
    prune(bed)
    assert traces(bed, job_id) == []
