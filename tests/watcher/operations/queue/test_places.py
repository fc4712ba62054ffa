import subprocess
from dataclasses import replace

import msgspec

from policy.panes.identity import ProcessId
from tests.support.mac_kernel import MacKernel
from watcher.operations.queue.places import has_lost_its_pane, pane_place


def test_a_pane_whose_pid_has_gone_to_a_program_of_another_user_is_gone(bed):
    context = replace(bed.context, kernel=MacKernel())
    place = pane_place(context, bed.puppet().pane)
    assert not has_lost_its_pane(context, place)
    with subprocess.Popen(["tail"], stdin=subprocess.PIPE) as roots:
        before_the_restart = msgspec.structs.replace(place, shell=ProcessId(roots.pid, place.shell.start))
        assert has_lost_its_pane(context, before_the_restart)
