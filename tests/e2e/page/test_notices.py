"""The cards for what needs a person, and is neither a live agent nor a task."""

from tests.support.bed import until


def notices(site):
    return {notice["kind"]: notice for notice in site.get("board")["board"]["notices"]}


def test_a_paused_queue_has_a_card_until_it_is_resumed(bed, site):
    bed.run("queue", "pause")
    assert "The queue is paused" in notices(site.pair())["paused"]["sentence"]
    assert site.post("queue/resume")["done"] == "The queue goes on."
    assert notices(site) == {}


def test_an_agent_that_exits_at_work_has_a_card_until_it_is_marked_as_read(bed, site):
    site.pair()
    bed.watch()
    agent = bed.puppet()
    agent.show("working")
    bed.await_seen(agent.pane, "working")
    agent.kill()
    notice = until(lambda: notices(site).get("exited"))
    assert notice["id"] == agent.pane and "exited" in notice["sentence"]
    site.post("opened", id=notice["id"])
    assert notices(site) == {}
