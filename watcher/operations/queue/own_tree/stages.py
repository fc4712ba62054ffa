"""Which stage does each kind of work."""

from policy.queue.step_table import Work
from watcher.operations.queue.own_tree.base import OwnTreeSteps
from watcher.operations.queue.own_tree.cleanup import CleanupSteps
from watcher.operations.queue.own_tree.job import JobSteps
from watcher.operations.queue.own_tree.landing import LandingSteps
from watcher.operations.queue.own_tree.start import StartSteps


def stage_for(work: Work) -> type[OwnTreeSteps]:
    match work:
        case "make_tree" | "start" | "discard_tree":
            return StartSteps
        case "land" | "look_again":
            return LandingSteps
        case "clean_up":
            return CleanupSteps
    return JobSteps
