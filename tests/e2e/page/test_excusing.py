"""One key or one tap excuses the only requirement that has failed."""

from tests.bed import until
from tests.watcher.console.seat import Seat, at_console


def held(bed):
    agent = bed.puppet()
    agent.finish(job := agent.dispatch("--require", "check:false"))
    bed.await_need(job, "idle_but_held")
    return job


@at_console
async def test_the_page_and_the_console_take_that_advice(bed, site):
    bed.watch()
    site.pair()
    tapped = held(bed)
    details = until(lambda: (found := site.get(f"jobs/{tapped}"))["advice"]["action"] and found)
    done = site.post("advice", **details["shown"], action=details["advice"]["action"])["done"]
    assert "accepted without check:false" in done

    pressed = held(bed)
    async with Seat(bed.context, size=(160, 48)) as seat:
        await seat.sees("--without check:false", "y excuse, accept")
        await seat.act("y")
        await seat.sees("accepted without check:false")
    assert [bed.json("show", job)["excused"] for job in (tapped, pressed)] == [["check:false"]] * 2
