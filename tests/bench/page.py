"""The page with 100 panes and a watcher, in Chromium at a phone's size."""

import time
from statistics import median

import psutil

from tests.bench.crowd import cpu_percent, crowd, megabytes
from tests.bench.table import Row
from tests.e2e.page.browser import chromium, phone
from tests.e2e.page.site import Site, invite
from tests.support.bed import make_bed, until

PANES = 100
RUNS = 7
IDLE_SECONDS = 10
_WHEN = """condition => new Promise(resolve => {
    const look = () => (condition() ? requestAnimationFrame(() => resolve(TIME)) : requestAnimationFrame(look));
    look();
})"""


def when(page, condition, clock):
    """By the browser's clock, at the first frame after the condition holds."""
    return page.evaluate(f"() => ({_WHEN.replace('TIME', clock)})(() => {condition})") / 1000


def load(page, url, condition):
    page.goto("about:blank")
    page.context.new_cdp_session(page).send("Network.clearBrowserCache")
    page.goto(url, wait_until="commit")
    return when(page, condition, "performance.now()")


def measure() -> list[Row]:
    with make_bed() as bed, chromium() as browser:
        puppets = crowd(bed, PANES)
        bed.watch()
        until(lambda: len(bed.snapshot()["panes"]) == PANES)
        site = Site(bed).start()
        unvisited = cpu_percent([site.process.pid], IDLE_SECONDS)
        with phone(browser, site) as page:
            page.goto(invite(bed)["url"])
            page.locator("article").first.wait_for()
            bare = [load(page, f"{site.url}icon.svg", "document.querySelector('rect')") for _ in range(RUNS)]
            all_shown = f"document.querySelectorAll('article').length == {PANES}"
            loads, updates = [load(page, site.url, all_shown) for _ in range(RUNS)], []
            for number, puppet in enumerate(puppets[:RUNS], 1):
                puppet.show("blocked", "May I?")
                until(lambda n=number: sum(bool(row["dialog"]) for row in bed.snapshot()["panes"]) == n)
                known = time.time()
                shown = when(page, f"document.querySelectorAll('pre.dialog').length == {number}", "Date.now()")
                updates.append(shown - known)
            share, size = psutil.Process(site.process.pid).cpu_percent(IDLE_SECONDS), megabytes(site.process.pid)
    rows = [
        Row(f"Page, {PANES} panes: {what}, median, worst", f"{median(of):.2f} s, {max(of):.2f} s", "1 s", max(of) < 1)
        for what, of in (("all shown, with no cache", loads), ("from the watcher's sighting to the screen", updates))
    ]
    rows.insert(1, Row("The same browser showing one small file, median", f"{median(bare):.2f} s"))
    cost = f"{unvisited:.1f}% and {share:.1f}% of a core, {size:.0f} MB"
    return [*rows, Row(f"Page's server, {PANES} panes: with no device and with one", cost)]


if __name__ == "__main__":
    print(*measure(), sep="\n")
