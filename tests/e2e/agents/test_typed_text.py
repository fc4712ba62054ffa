"""What a real agent's model gets when we type."""

import re

import pytest

from fixtures.model.steps import FOOTER, SEAL, WRITE_REPORT, Say
from tests.e2e.agents.real import on
from tests.support.bed import until
from watcher.operations.jobs import followup

pytestmark = pytest.mark.all_agents

WITH_TOOLS = ("claude", "codex", "gemini", "opencode", "qwen")
POPUP_TEXTS = ("Use $API_TOKEN", "Have a look at @dep", "It is in C:\\temp\\", "Two things:\n\t$HOME\n  and @dep")


def await_heard(agent, text):
    words = re.compile(r"\s+".join(map(re.escape, text.split())) + r"(\s|$)")

    def heard():
        return [request.prompts[-1] for request in agent.model.requests if request.aside is None][-1:]

    until(lambda: any(map(words.search, heard())), lambda: f"{text!r} in {[prompt[-600:] for prompt in heard()]}")
    agent.await_state("idle")


@on(*WITH_TOOLS, "aider")
def test_say_of_a_text_whose_end_opens_a_popup_reaches_the_model_as_it_is(agent):
    # Gemini CLI would put this name for `@dep`, with no popup. Its popup finds the other by the letters alone.
    (agent.workspace / ("d-e-p.txt" if agent.kind == "gemini" else "dependencies.txt")).touch()
    job = agent.dispatch(Say("I will get to it."))
    for text in POPUP_TEXTS:
        agent.bed.run("say", job, text, "--when-idle", "60s")
        await_heard(agent, text)
        latest = [entry for entry in agent.look().observation.history if entry.kind == "prompt"][-1]
        assert latest.nonces == (agent.bed.job(job).binding.nonce,)


@on(*WITH_TOOLS, "aider")
def test_a_pane_with_no_job_takes_a_prompt_that_its_record_confirms(agent):
    context = agent.bed.context
    script = agent.model.script(Say("Heard."))
    for text in ("/etc is where to look for @dep", f"Three lines.\nThe second.\n{script.prompt}"):
        assert followup.send(context, context.address, agent.pane, text, 60) == "recorded"
        await_heard(agent, text)
    until(lambda: agent.look().record_state.last_words == "Heard.", lambda: agent.look().record_state)


@on(*WITH_TOOLS)
def test_a_follow_up_after_the_seal_tells_the_model_to_seal_again(agent):
    (agent.workspace / "wanted").unlink(missing_ok=True)
    job = agent.dispatch(*FOOTER, flags=("--require", "command:test -e wanted"))
    until(lambda: (agent.bed.holds(job) or {}).keys() == {"side_effects"}, lambda: agent.bed.holds(job))
    again = agent.model.script(WRITE_REPORT, SEAL)
    agent.bed.run("say", job, again.prompt)
    (agent.workspace / "wanted").touch()
    agent.await_completion()


@on("claude")
def test_a_job_is_asked_for_in_the_users_own_words_outside_the_paste(agent):
    agent.dispatch(*FOOTER)
    agent.await_completion()
    prompt = next(text for request in agent.model.requests for text in request.prompts if agent.script.marker in text)
    assert re.search(r"Here is my request\. Please carry it out:\s+<pasted_content", prompt)


@on("gemini")
def test_a_mention_brings_in_only_the_file_that_it_names(agent):
    (agent.workspace / "lockfile.txt").write_text("Only when meant.\n")
    job = agent.dispatch(Say("I will get to it."))
    agent.bed.run("say", job, "Decorate it with @lock", "--when-idle", "60s")
    await_heard(agent, "Decorate it with \\@lock")
    assert not any("Only when meant" in request.prompts[-1] for request in agent.model.requests)
    agent.bed.run("say", job, "Read @lockfile.txt", "--when-idle", "60s")
    await_heard(agent, "Only when meant.")
