"""An `exec` keeps a process's id and start time, so only its screen shows that it has become another program."""

import shlex
import sys

from tests.support.bed import PANEWATCH, PUPPET, until


def test_a_wrapper_that_was_seen_before_its_exec_is_identified_again(bed):
    agent = shlex.join([sys.executable, "-IS", str(PUPPET), str(bed.folder / "control")])
    (wrapper := bed.folder / "claude").write_text(f"#!/bin/sh\necho waiting; read go\nMAM_AGENT=generic exec {agent}\n")
    wrapper.chmod(0o700)
    pane, observer = bed.shell(), bed.context.observer()
    bed.type(pane, shlex.join([PANEWATCH, "run", "--", str(wrapper)]))
    until(lambda: "waiting" in bed.screen(pane))

    def seen():
        view = observer.poll({})[pane]
        return view.name, view.observation.state

    assert seen() == ("claude", "unknown")
    bed.type(pane, "go")
    until(lambda: seen() == ("generic", "idle"), seen)
