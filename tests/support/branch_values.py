"""Tasks of one branch, as plain values."""

from policy.queue.branches import Branch, OwnTree
from policy.queue.landing import Identity
from policy.queue.places import Place
from policy.queue.tasks import Task

HERE, CLAUDE, CODEX = Place("/tree", "/tree", "x"), ("/bin/claude",), ("/bin/codex",)


def waiting(name, places=1, agents=(CLAUDE,), **fields):
    branch = Branch("/user", "night", "0", Identity("", "", "", ""), places)
    return Task(
        task_id=name,
        name=name,
        places=(HERE,),
        declaration="d",
        created_at=0,
        branch=branch,
        agents=agents,
        spawn=agents[0],
        **fields,
    )


def running(name, step, places=1):
    return waiting(name, places, state="running", step=step, started_at=0, own_tree=OwnTree("/user", HERE, HERE, True))
