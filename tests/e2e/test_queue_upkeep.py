from tests.support.bed import until


def test_pruning_removes_ended_tasks_with_their_prompts_and_their_backlog_can_add_them_again(bed):
    bed.watch()
    agent, backlog = bed.puppet(), bed.folder / "backlog.toml"
    backlog.write_text(f'on = "{agent.pane}"\n[[task]]\nname = "a"\nprompt = "x"\nbefore = "false"\n')
    bed.run("queue", "load", backlog)
    failed = bed.json("queue", "wait", code=1)[0]
    assert "--before failed: exit 1" in failed["reason"] and (failed["job_id"], agent.received) == (None, "")
    until(lambda: bed.json("status")["tasks"]["failed"] == 1)
    assert bed.json("queue", "load", backlog) == []
    assert bed.json("prune", "--older-than", 0, "--yes")["tasks"] == [failed["task_id"]]
    assert [path.name for path in bed.root.queue.iterdir()] == ["tasks.json"] and not list(bed.root.proofs.iterdir())
    assert len(bed.json("queue", "load", backlog)) == 1


def test_a_task_that_could_not_be_added_leaves_neither_its_prompt_nor_its_environment(bed):
    (bed.root.locks / "queue").mkdir(parents=True)
    assert "cannot lock" in bed.run("queue", "add", "Do it.", "--on", bed.shell(), code=1).stderr
    assert [*bed.root.queue.glob("*"), *bed.root.environments.glob("*")] == []


def test_a_task_whose_environment_is_lost_runs_nothing_until_a_retry_brings_another(bed):
    agent, ran = bed.puppet(), bed.folder / "ran"
    bed.run("queue", "add", "Do it.", "--name", "a", "--on", agent.pane, "--before", f"echo $MARK > {ran}; false")
    next(bed.root.environments.iterdir()).unlink()
    bed.watch()
    assert "kept environment" in bed.json("queue", "wait", code=1)[0]["reason"] and not ran.exists()
    bed.run("queue", "retry", "a", env={"MARK": "mine"})
    bed.run("queue", "wait", code=1)
    assert ran.read_text() == "mine\n"


def test_a_task_with_no_name_goes_by_its_prompt_and_says_at_once_what_it_waits_for(bed):
    added = bed.run("queue", "add", "Tidy up.", "--on", bed.shell()).stdout
    assert added.endswith("  Tidy up.  waiting  no watcher is running\n")
    assert "Tidy up." in bed.run("queue", "list").stdout
