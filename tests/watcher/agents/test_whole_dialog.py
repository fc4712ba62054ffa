"""Which recorded dialogs are cut, and which tool call completes one."""

import json

import pytest
from msgspec.structs import replace

from fixtures.screens import PROFILES, recorded
from policy.panes.approvals import can_be_chosen
from policy.panes.observations import Dialog
from watcher.agents.builtin.claude.calls import WaitingCalls
from watcher.agents.builtin.codex.calls import calls_in_script
from watcher.agents.combine import MAX_DIALOG_CHARS, combine
from watcher.agents.records.reader import RecordState
from watcher.agents.records.tool_calls import ToolCall, unless_delegating
from watcher.agents.screen.classifier import classify
from watcher.agents.screen.screens import Cursor, Screen
from watcher.agents.whole_dialog import completed

COMMAND = "\n".join(["rm -f precious.txt", *(f"echo step {number} >> steps.txt" for number in range(2, 43))])
NOTES = "".join(f"line {number} of the notes\n" for number in range(1, 61))
ASKING = set(PROFILES) - {"generic", "pi"}


def shell(command):
    return ToolCall("Bash", {"command": command})


def reading_of(agent, case="tall_command"):
    return recorded(f"{agent}/blocked__{case}__80x24")[0].reading()


def dialog_of(reading, *calls):
    whole = replace(reading, menu=completed(reading.menu, calls))
    return combine(whole, RecordState(), None, None, frozenset()).dialog


def test_every_agents_long_command_is_cut_until_its_call_completes_it():
    assert {shot.agent for shot in recorded("*/*tall_command*")} == ASKING
    for shot in recorded("*/*tall_command*"):
        assert dialog_of(shot.reading()).cut, shot
        whole = dialog_of(shot.reading(), shell(COMMAND))
        assert COMMAND in whole.text and not whole.cut, shot


def test_a_long_file_edit_or_plan_is_cut_and_so_is_what_an_agent_shortens_with_no_sign():
    for shot in recorded("*/*__tall_*", "qwen/*short_write*", "cline/*wide_command*", "cline/*three_line*"):
        assert shot.reading().menu.cut, shot


def test_a_short_command_is_whole_on_screen_where_the_agent_gives_a_sign_of_a_cut():
    for shot in recorded("*/*three_line_command*"):
        menu = shot.reading().menu
        assert menu.cut == (shot.agent in ("cline", "vibe")), shot
        assert menu.cut or all(line in menu.text for line in COMMAND.splitlines()[:3]), shot


@pytest.mark.parametrize("agent", ["opencode", "kilo"])
def test_a_dialog_whose_buttons_are_below_a_low_pane_still_blocks(agent):
    rows = recorded(f"{agent}/*tall_command*")[0].screen(".txt").text.splitlines()
    reading = classify(PROFILES[agent], Screen("\n".join(rows[-15:-3])))
    assert (reading.state, reading.menu.approve) == ("blocked", None)
    assert "taller" in reading.menu.text


def test_a_completed_dialog_has_every_argument_and_the_agents_own_question():
    call = ToolCall("Write", {"content": NOTES, "file_path": "/ws/notes.txt"})
    text = dialog_of(reading_of("claude", "tall_write"), call).text
    assert text == f"Write\nfile_path: /ws/notes.txt\ncontent (60 lines):\n{NOTES}\nDo you want to create notes.txt?"


def test_a_patch_is_known_by_its_file_and_a_plan_by_its_kind():
    patch = ToolCall("apply_patch", {"input": "*** Begin Patch\n*** Add File: notes.txt\n+one\n*** End Patch"})
    assert "+one" in dialog_of(reading_of("codex", "tall_write"), patch).text
    plan = reading_of("claude", "tall_plan")
    assert "Step 60" in dialog_of(plan, ToolCall("ExitPlanMode", {"plan": "- Step 60"})).text
    assert dialog_of(plan, ToolCall("ExitPlanMode", {"path": "Step 1 of the plan"})).cut


@pytest.mark.parametrize(
    ("commands", "is_cut"),
    [
        (["make test", COMMAND], False),
        ([COMMAND, COMMAND], False),
        (["make test"], True),
        ([COMMAND.replace("rm -f", "ls"), COMMAND], True),
        ([COMMAND.replace("rm -f", "ls") + "\nDo you want to proceed?", COMMAND], True),
    ],
    ids=["another call too", "the same twice", "only another", "two that end alike", "one quotes the question"],
)
def test_only_the_one_call_that_fits_the_screen_completes_it(commands, is_cut):
    dialog = dialog_of(reading_of("claude"), *map(shell, commands))
    assert (dialog.cut, COMMAND in dialog.text) == (is_cut, not is_cut)


def test_two_calls_that_look_alike_on_screen_are_two_dialogs():
    reading = reading_of("claude")
    assert dialog_of(reading, shell(COMMAND)).id != dialog_of(reading, shell(f"rm -r src\n{COMMAND}")).id


def test_a_call_past_our_own_limit_is_cut():
    assert dialog_of(reading_of("claude"), shell(f"{'x' * MAX_DIALOG_CHARS}\n{COMMAND}")).cut


def test_no_call_is_offered_while_an_unseen_sub_agent_may_be_the_one_that_asks():
    assert unless_delegating([shell("ls")]) == (shell("ls"),)
    assert unless_delegating([shell("ls"), ToolCall("agent", {"prompt": COMMAND})]) == ()


def test_claudes_waiting_calls_are_neither_begun_nor_over_and_a_plan_is_read_from_its_file(tmp_path):
    def row(kind, *blocks, **more):
        message = {"message": {"id": "reply", "content": blocks}} if blocks else {}
        return json.dumps({"type": kind, "timestamp": "2026-01-01T00:00:00Z", **message, **more}) + "\n"

    def use(name, tool="Bash", **arguments):
        return row("assistant", {"type": "tool_use", "id": name, "name": tool, "input": arguments or {"command": name}})

    main, child, plan = tmp_path / "s.jsonl", tmp_path / "s" / "subagents" / "agent-1.jsonl", tmp_path / "plan.md"
    child.parent.mkdir(parents=True)
    plan.write_text("As edited.")
    child.write_text(use("child's"))
    main.write_text(
        "".join(map(use, ("over", "begun", "waiting")))
        + use("parent's", "Agent", prompt="child's")
        + use("plan", "ExitPlanMode", plan="As written.", planFilePath=str(plan))
        + row("user", {"type": "tool_result", "tool_use_id": "over"})
        + row("call-started", toolUseId="begun")
    )
    calls = WaitingCalls().of(str(main), since=0)
    assert [call.arguments.get("command") or call.arguments["plan"] for call in calls] == [
        "waiting",
        "As edited.",
        "child's",
    ]


@pytest.mark.parametrize(
    "script",
    [
        'text(await tools.exec_command({"cmd": "ls // (a): #1"}))',
        '// @exec: {"yield_time_ms": 5}\nconst r = await tools.exec_command({cmd: "ls // (a): #1",});\ntext(r.output);',
        'const [a] = await Promise.all([tools.exec_command({cmd: "ls // (a): #1"})]); text(JSON.stringify(a))',
    ],
)
def test_codexs_script_spells_out_its_command(script):
    assert calls_in_script(script) == [ToolCall("exec_command", {"cmd": "ls // (a): #1"})]


@pytest.mark.parametrize(
    "script",
    [
        'await tools.exec_command({cmd: "ls" + "; rm x"})',
        'const cmd = "ls"; await tools.exec_command({cmd})',
        "await tools.exec_command({cmd: `ls ${more}`})",
        'if (false) tools.exec_command({cmd: "ls"}); await tools["exec_command"]({cmd: "ls; rm x"})',
        'const r = await tools.exec_command({cmd: "cat x"}); eval(r.output)',
    ],
)
def test_codexs_script_may_compute_its_command(script):
    assert calls_in_script(script) is None


@pytest.mark.parametrize(
    ("text", "cursor_row", "is_cut"),
    [
        ("one\ntwo\nGo?\n\n\n", 2, False),
        ("one\n\ntwo\nthree\nGo?\n", 4, True),
        ("one\ntwo\nGo?\n\n\n", 4, True),
        ("one\ntwo\n────────\nthree\nGo?\n", 4, False),
    ],
    ids=["room left", "full", "scrolled by empty lines", "below a rule"],
)
def test_a_generic_agents_dialog_is_cut_if_it_may_have_begun_above_the_pane(text, cursor_row, is_cut):
    screen = Screen(text, "agent:blocked", Cursor(0, cursor_row, visible=True))
    assert classify(PROFILES["generic"], screen).menu.cut == is_cut


def test_what_may_be_chosen_from_a_cut_dialog():
    labels = ("Yes", "Allow always", "Tell Claude what to change", "No, keep planning", "Reject", "Postgres")

    def choosable(kind):
        return [label for label in labels if can_be_chosen(Dialog("id", kind, "", labels, cut=True), label)]

    assert choosable("permission") == choosable("plan") == ["No, keep planning", "Reject"]
    assert choosable("question") == choosable("unknown") == list(labels[2:])
