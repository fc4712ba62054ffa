import re

import pytest
from markdown_it import MarkdownIt

from policy.queue import report
from policy.queue.report import ReportedTask
from policy.queue.safe_markdown import Privacy

PRIVACY = Privacy({"s3cr3t-s3cr3t": "TOKEN"}, ["/home/a b/app"], ["/home/a b"], ["home", "opt"])


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('File "/home/a b/app/src/x.py", line 3', 'File "src/x.py", line 3'),
        ("in /home/a b/app and /home/a b", "in . and ~"),
        ("/home/a b/app-2/notes.md, file:///opt/me/x.js:4", "…/notes.md, …/x.js:4"),
        ("PATH=/opt/me/bin:/home/other/bin", "PATH=…/bin:…/bin"),
        ("GET /api/users on http://host/home/x", "GET /api/users on http://host/home/x"),
        ("key s3cr3t-s3cr3t\x1b", "key $TOKEN"),
    ],
)
def test_secrets_and_this_machines_paths_go(text, shown):
    assert PRIVACY.applied(text) == shown


@pytest.mark.parametrize(
    "text",
    [
        "@org/team",
        "<img src=x>",
        "![a](b)",
        "`` ` <b>",
        "```\n<b>\n````\n@a",
        "*a* _b_",
        "www.a.org",
        "a\\`@b`",
        "&#64;a",
    ],
)
def test_other_peoples_words_stay_text(text):
    text = f"{text} closes #4"
    task = ReportedTask(name=text, title=text, state="failed", reason=text, report=text, files=[(text, 1, 0)])
    found = report.markdown(text, [task], False, ())
    html = re.sub("<code.*?</code>", "", MarkdownIt("gfm-like").render(found), flags=re.DOTALL)
    assert re.findall(r"@|#4|<(?!/?(?:h[23]|p|pre|ul|li|strong)>)", html) == [] and "closes #4" not in found


def test_a_long_list_fits_a_pull_request_and_says_that_it_is_cut():
    tasks = [ReportedTask(name=f"t{n}", title="Do it", state="done", report="word " * 300) for n in range(2000)]
    some, every = (report.markdown("b", tasks[:count], False, ()) for count in (100, 2000))
    assert some.count("### ") == some.count("\n…\n") == 100 and len(some) < 65_536
    assert "The rest does not fit" in every and len(every) < 65_536
