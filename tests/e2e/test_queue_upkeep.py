from tests.bed import until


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
