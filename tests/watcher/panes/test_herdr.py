"""Herdr's own traps and faults, on the stand-in."""

import json
import os
from pathlib import Path

import pytest

from tests.support.bed import PANEWATCH, until
from tests.watcher.panes.beds import BarePuppet, assert_takes_no_input
from watcher.errors import Unreachable
from watcher.panes.backend import InputRefused
from watcher.panes.herdr import Herdr

SCHEMA = os.environ.get("HERDR_SCHEMA")


def test_herdrs_own_idle_counts_for_nothing(herdr):
    puppet = BarePuppet.start(herdr, by_spawn=True)
    puppet.show("nothing known")
    assert herdr.ask("pane.get", pane_id=puppet.listed().location)["pane"]["agent_status"] == "idle"
    assert [row["state"] for row in herdr.json("panes")] == ["unknown"]


def test_a_pane_that_is_scrolled_back_is_read_at_its_bottom_and_takes_no_input(herdr):
    puppet = BarePuppet.start(herdr)
    puppet.show("blocked", "May I?")
    pane = puppet.listed()
    herdr.ask("standin.scroll", pane_id=pane.location, view="an old idle prompt")
    assert herdr.backend.capture([pane.id])[pane.id].strip() == "May I?"
    assert_takes_no_input(herdr.backend, pane)
    herdr.ask("standin.scroll", pane_id=pane.location, view=None)
    assert puppet.all_received() == ""


def test_what_herdr_would_turn_down_is_a_refusal(herdr):
    puppet = BarePuppet.start(herdr)
    with pytest.raises(InputRefused, match="invalid_key"):
        herdr.backend.press(puppet.listed(), ["y", "Nonesuch"])
    with pytest.raises(InputRefused, match="1 MB"):
        herdr.backend.paste(puppet.listed(), "x" * 2**20)
    assert puppet.all_received() == ""


def test_focus_and_announcements_reach_herdr_and_its_focus_silences_no_alert(herdr):
    pane = BarePuppet.start(herdr).listed()
    assert not herdr.ask("pane.get", pane_id=pane.location)["pane"]["focused"]
    herdr.backend.focus(pane.id)
    herdr.backend.announce("two\nlines \x1b[31m")
    assert herdr.ask("pane.get", pane_id=pane.location)["pane"]["focused"]
    assert herdr.ask("standin.notifications")["titles"] == ["two lines \ufffd[31m"]
    assert herdr.backend.viewed() == set()


@pytest.mark.parametrize("method", ["ping", "pane.list", "pane.process_info"])
def test_a_broken_reply_is_never_an_empty_list(herdr, method):
    error = json.dumps({"id": "", "error": {"code": "invalid_request", "message": "no"}})
    for fault in ("cut", "\n", "{}\n", "[]\n", "garbage\n", '{"id":"x","result":{"type":"ok"}}\n', f"{error}\n"):
        herdr.ask("standin.set", faults={method: fault})
        with pytest.raises(Unreachable, match="Herdr"):
            Herdr(str(herdr.socket)).list_panes()


def test_a_send_whose_reply_is_lost_is_not_called_unsent_and_is_not_repeated(herdr):
    puppet = BarePuppet.start(herdr)
    herdr.ask("standin.set", faults={"pane.send_keys": "cut"})
    with pytest.raises(Unreachable, match="cut its reply short"):
        herdr.backend.press(puppet.listed(), ["y"])
    herdr.ask("standin.set")
    assert puppet.all_received() == "y"


def test_a_newer_protocol_works_and_doctor_says_that_it_is_newer_than_tested(herdr):
    def check():
        return next(check for check in herdr.json("doctor", code=None) if check["name"] == "herdr")

    assert check()["result"] == "ok"
    herdr.ask("standin.set", protocol=22)
    for environment in ({}, {"MAM_HERDR_PROTOCOL": "21"}):
        assert len(herdr.json("panes", "--all", env=environment)) == 1
    assert check()["result"] == "warn" and "protocol 22, newer than tested" in check()["detail"]


def test_a_reply_cut_short_or_never_given_or_a_missing_socket_holds_a_sealed_job_and_changes_nothing(herdr):
    puppet = BarePuppet.start(herdr, by_spawn=True)
    job = puppet.dispatch("--require", "report")
    puppet.seal(job)
    herdr.watch("--commit")
    for faults in ({"pane.read": "cut"}, {"pane.list": "mute"}):
        herdr.ask("standin.set", faults=faults)
        until(lambda: herdr.snapshot()["trouble"])
        puppet.order(state="idle")
        assert herdr.json("explain", job)["conditions"]["fresh_idle"]["result"] == "unknown"
    hidden = herdr.socket.rename(herdr.folder / "hidden")
    assert "no Herdr server" in herdr.run("panes", code=1).stderr
    until(lambda: "no Herdr server" in (herdr.snapshot()["trouble"] or ""))
    assert (herdr.job(job).status, herdr.holds(job)["attribution"]) == ("running", "unreachable")
    hidden.rename(herdr.socket)
    herdr.ask("standin.set")
    herdr.await_status(job, "completed")


def test_the_nearer_of_two_nested_multiplexers_is_chosen(herdr, bed):
    def listing(inner, *inherited):
        output = inner.folder / "panes.json"
        script = 'env -u MAM_TMUX_SOCKET "$@" panes --all --json > new; mv new panes.json; read x'
        inner.backend.open_window(["/bin/sh", "-c", script, "sh", *inherited, PANEWATCH], str(inner.folder))
        until(output.exists)
        return [row["pane"] for row in json.loads(output.read_text())]

    assert listing(herdr, f"TMUX={bed.socket},1,0") == [pane.id for pane in herdr.backend.list_panes()]
    assert listing(bed, "HERDR_PANE_ID=w1:p1", f"HERDR_SOCKET_PATH={herdr.socket}") == ["%0", "%1"]


def test_options_name_herdr_from_anywhere(herdr, bed):
    expected = [pane.id for pane in herdr.backend.list_panes()]
    for options in (["--backend", "herdr", "--socket", herdr.socket], ["--socket", herdr.backend.address]):
        assert [row["pane"] for row in bed.json(*options, "panes", "--all")] == expected


@pytest.mark.skipif(not SCHEMA, reason="set HERDR_SCHEMA to a file with the output of `herdr api schema --json`")
def test_every_message_fits_herdrs_schema(herdr):
    from jsonschema import Draft202012Validator

    test_focus_and_announcements_reach_herdr_and_its_focus_silences_no_alert(herdr)
    test_a_pane_that_is_scrolled_back_is_read_at_its_bottom_and_takes_no_input(herdr)
    test_what_herdr_would_turn_down_is_a_refusal(herdr)
    pane = BarePuppet.start(herdr).listed()
    herdr.backend.paste(pane, "text")
    herdr.backend.capture([pane.id])
    schema = json.loads(Path(SCHEMA).read_text())
    exchanges = [json.loads(line) for line in Path(f"{herdr.socket}.log").read_text().splitlines()]
    assert len({exchange["request"]["method"] for exchange in exchanges}) == 10
    for request, reply in (exchange.values() for exchange in exchanges):
        for kind, message in (
            ("request", request),
            ("error_response" if "error" in reply else "success_response", reply),
        ):
            Draft202012Validator(schema | {"$ref": f"#/schemas/{kind}"}).validate(message)
