"""One key or one tap excuses the only requirement that has failed."""

from tests.support.bed import until
from tests.support.repos import repository
from tests.watcher.console.seat import Seat, at_console


def held(bed, name):
    repo = repository(bed.folder / name, {"kept": "real"})
    agent = bed.puppet(cwd=repo)
    job = agent.dispatch("--require", "keep:kept")
    (repo / "kept").write_text("changed")
    agent.finish(job)
    bed.await_need(job, "idle_but_held")
    return job


@at_console
async def test_the_page_and_the_console_take_that_advice(bed, site):
    bed.watch()
    site.pair()
    tapped = held(bed, "one")
    details = until(lambda: (found := site.get(f"jobs/{tapped}"))["advice"]["action"] and found)
    done = site.post("advice", **details["shown"], action=details["advice"]["action"])["done"]
    assert "accepted without keep:kept" in done

    pressed = held(bed, "two")
    async with Seat(bed.context, size=(160, 48)) as seat:
        await seat.sees("--without keep:kept", "y excuse, accept")
        await seat.act("y")
        await seat.sees("accepted without keep:kept")
    assert [bed.json("show", job)["excused"] for job in (tapped, pressed)] == [["keep:kept"]] * 2


def test_a_failing_test_is_sent_back_by_that_key_and_excused_only_by_name(bed):
    bed.watch()
    agent = bed.puppet()
    agent.finish(job := agent.dispatch("--require", "check:false"))
    need = bed.await_need(job, "idle_but_held")
    assert need.action.name == "say" and f"`panewatch accept {job} --without check:false`" in need.sentence
