"""Makes page.png, with the real Claude Code against the scripted model: `python -m docs.images.page_picture [FOLDER]`.

With a folder, it also leaves each view there, light and dark, on a phone and on a desktop.
"""

import base64
import sys
from pathlib import Path

from playwright.sync_api import expect

from fixtures.model.steps import FOOTER, Say, Shell, Stall
from tests.e2e.agents.real import real_agent
from tests.e2e.page.browser import PHONE, chromium
from tests.e2e.page.site import Site
from tests.support.bed import make_bed, until
from tests.support.branch_tasks import Project
from tests.support.repos import repository
from tests.support.tasks import await_state

WORDS = "The limiter is in, at 100 requests a minute for each key. Should anonymous callers share one bucket?"
DESKTOP = {"viewport": {"width": 1280, "height": 900}}


def stage_tasks(bed):
    """Returns the task that failed."""
    files = {"publish.sh": "echo Building the docs\necho 'error: api.md links to a missing page'\nexit 1\n"}
    project = Project(bed, files, 'require = ["changes", "test"]\n[checks]\ntest = "true"\n', "panewatch/todo")
    project.add("paging")
    project.add("api-docs", then="sh publish.sh")
    project.add("release", after=("api-docs",))
    project.worker("paging").finish({"paging.py": "PAGE_SIZE = 50\n"})
    project.worker("api-docs").finish({"api.md": "See [paging](paging.md).\n"})
    return await_state(bed, "api-docs", "failed")["task_id"]


def stage(bed):
    """Returns the job that waits to be accepted, and the pane that asks."""
    first = bed.stack.enter_context(real_agent(bed, "claude", workspace="shop"))
    repository(first.workspace, {"retry.py": "def delay(attempt):\n    return 2 ** attempt\n"})
    asks, replies, works = (first.neighbour() for _ in range(3))
    for agent, name in ((first, "backoff"), (asks, "migrate"), (replies, "limits"), (works, "docs")):
        bed.tmux("rename-window", "-t", agent.pane, name)
    script = first.model.script(Shell("sed -i 's/2 \\*\\* attempt/min(2 ** attempt, 60)/' retry.py", ask=True), *FOOTER)
    prompt = f"Cap the retry delay at a minute. {script.prompt}"
    requires = "--require", "changes", "--require", "check:grep -q min retry.py"
    job = first.job_id = bed.json("dispatch", first.pane, prompt, *requires)["job_id"]
    bed.run("approve", first.pane, "--dialog", first.await_dialog().id)
    asks.submit(first.model.script(Shell("alembic upgrade head", ask=True)).prompt)
    replies.submit(first.model.script(Say(WORDS, 0.1)).prompt)
    works.submit(first.model.script(Stall()).prompt)
    bed.await_need(job, "awaits_accept")
    until(lambda: any(row["turn"] and row["turn"]["unread"] for row in bed.snapshot()["panes"]))
    return job, asks.pane


def open_view(browser, site, fragment, scheme, size):
    page = browser.new_context(**size, color_scheme=scheme, device_scale_factor=1.5, reduced_motion="reduce").new_page()
    page.add_init_script(f"localStorage.setItem('panewatch-token', '{site.token}')")
    page.goto(site.url + fragment)
    page.locator(".screen pre:not(:empty)" if "pane=" in fragment else "button.acts").first.wait_for()
    expect(page.get_by_text("Loading…")).to_have_count(0)
    expect(page.locator("button[aria-disabled=true]")).to_have_count(0)
    return page


def main(folder):
    with make_bed() as bed, chromium() as browser:
        bed.configure("idle_seconds = 0.5\n")
        bed.watch()
        site = Site(bed).start().pair()
        task, (job, pane) = stage_tasks(bed), stage(bed)
        views = {"list": "", "task": f"#task={task}", "job": f"#job={job}", "pane": f"#pane=%25{pane[1:]}"}
        shots = []
        for view, scheme in (("list", "light"), ("task", "dark"), ("job", "light")):
            page = open_view(browser, site, views[view], scheme, PHONE)
            shots.append(base64.b64encode(page.screenshot()).decode())
            page.context.close()
        sheet = browser.new_page(viewport={"width": 1146, "height": 758}, device_scale_factor=1.5)
        style = "width:360px;margin:8px 10px;border:1px solid #888;border-radius:18px;float:left"
        images = "".join(f'<img style="{style}" src="data:image/png;base64,{shot}">' for shot in shots)
        sheet.set_content(f'<body style="margin:0">{images}')
        sheet.screenshot(path=Path(__file__).with_name("page.png"), omit_background=True)
        looks = {"light": ("light", PHONE), "dark": ("dark", PHONE), "desktop": ("light", DESKTOP)} if folder else {}
        for look, (scheme, size) in looks.items():
            for view, fragment in views.items():
                page = open_view(browser, site, fragment, scheme, size)
                page.screenshot(path=Path(folder) / f"{view}-{look}.png", full_page=True, scale="css")
                page.context.close()


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else None)
