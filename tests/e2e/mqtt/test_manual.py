"""What docs/reference/mqtt.md tells a user to copy."""

import re
from pathlib import Path

from tests.support.bed import until
from tests.support.broker import Mosquitto, watch_with

PAGE = (Path(__file__).parents[3] / "docs" / "reference" / "mqtt.md").read_text()


def block(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_the_snippet_verifies_every_kind_of_envelope_and_no_changed_one(bed, broker):
    exec(block("python"), snippet := {})
    bed.configure("[mqtt]\nshare_text = true\n")
    subscriber, puppet = broker.client("#"), bed.puppet()
    watcher = watch_with(bed, broker)
    job = puppet.dispatch(prompt='Fix "é" \\ 한글 🙂')
    puppet.show("blocked", "지울까요? </b> [y/n]")
    until(lambda: any(summary["sight"]["needs"] for summary in subscriber.envelopes("/summary")))
    bed.run("event", "error", puppet.work_dir(job), "--detail", 'a\tb\n"c" \u2028 🙂')
    until(lambda: "error" in subscriber.events(job))
    watcher.kill()
    until(lambda: subscriber.envelopes("/will"))

    assert {"summary", "blocked", "error", "lost"} <= {envelope["event"] for envelope in subscriber.envelopes("")}
    key = bed.context.engine.keys.notify_path.read_text()
    for message in subscriber.messages:
        assert snippet["verify"](message.payload, key)
        assert not snippet["verify"](message.payload.replace(b"alpha", b"omega"), key)


def test_the_acl_allows_all_that_a_host_does_and_nothing_in_anothers_name(bed):
    broker = bed.stack.enter_context(Mosquitto(bed.folder, acl=block("acl"), users={"alpha": "a", "beta": "b"}))
    bed.configure(f"[mqtt]\nname = 'alpha'\nbroker = '{broker.url.replace('//', '//alpha:a@')}'\n")
    beta, puppet = broker.client("#", login=("beta", "b")), bed.puppet()
    watcher = watch_with(bed, broker)
    job = puppet.dispatch()
    until(lambda: beta.events(job))

    as_beta = ["--broker", broker.url.replace("//", "//beta@")], {"MAM_BROKER_PASSWORD": "b"}
    refused = bed.run("event", "error", puppet.work_dir(job), *as_beta[0], env=as_beta[1], code=1)
    assert "Not authorized" in refused.stderr
    bed.run("event", "completed", puppet.work_dir(job), "--broker")
    puppet.kill()
    until(lambda: beta.events(job) == ["started", "completed"] and beta.events(None))
    watcher.kill()
    until(lambda: beta.envelopes("/will"))
    (host,) = bed.json("fleet", *as_beta[0], env=as_beta[1])
    assert (host["name"], host["status"]) == ("alpha", "silent")
    assert not beta.envelopes("/requests") and "refused" not in bed.watcher_log.read_text()
