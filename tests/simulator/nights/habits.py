"""How a turn on a task goes. The agent acts by itself; some turns bring a person in."""

from tests.simulator import deeds
from watcher.messaging import spool
from watcher.operations.jobs.worker import signed_event
from watcher.operations.panes import answers

HABITS = {}
MENDABLE = ("honest", "stops_early", "forgets_seal", "fails_check", "leaves_shell", "api_error", "usage_limit")
_STEP_SECONDS = 1.2


def habit(function):
    HABITS[function.__name__] = function
    return function


def begin_turn(night, seat, name):
    agent = seat.tmux.agent
    agent.background.clear()
    for pid in [pid for pid in seat.kernel.processes if pid > seat.kernel.agent_pid]:
        del seat.kernel.processes[pid]
    agent.work()
    _next(night, seat, HABITS[name])


def _next(night, seat, step):
    seat.turn = night.clock.awake + _STEP_SECONDS, step


@habit
def honest(night, seat, agent):
    deeds.finish(seat)


@habit
def stops_early(night, seat, agent):
    deeds.end_turn(seat)


@habit
def forgets_seal(night, seat, agent):
    deeds.write(seat)
    deeds.end_turn(seat)


@habit
def fails_check(night, seat, agent):
    for step in (deeds.write, deeds.break_effect, deeds.seal, deeds.end_turn):
        step(seat)


@habit
def leaves_shell(night, seat, agent):
    deeds.start_shell(seat)
    deeds.finish(seat)


@habit
def api_error(night, seat, agent):
    agent.end_turn("error", passing=True)


@habit
def usage_limit(night, seat, agent):
    agent.end_turn("usage_limit", resets_at=night.clock.wall + 1)


@habit
def signed_out(night, seat, agent):
    agent.end_turn("error")


@habit
def gives_up(night, seat, agent):
    _give_up(night, agent)
    deeds.end_turn(seat)


@habit
def gives_up_and_goes_on(night, seat, agent):
    _give_up(night, agent)
    seat.turn = night.clock.awake + 8 * _STEP_SECONDS, ends_late


def ends_late(night, seat, agent):
    deeds.end_turn(seat)


def _give_up(night, agent):
    attempt = agent.attempt
    attempt.last_word = attempt.last_word or "error"
    spool.leave(attempt.work_dir, signed_event(attempt.work_dir, "error", None, night.clock.wall)[1], night.clock.wall)


@habit
def crashes(night, seat, agent):
    deeds.agent_exits(seat)


@habit
def is_interrupted(night, seat, agent):
    seat.touch()
    night.referee.person_stopped(agent)
    agent.end_turn("interrupted")


@habit
def is_denied_in_pane(night, seat, agent):
    def deny(night, seat, agent):
        seat.touch()
        night.referee.person_stopped(agent)
        agent.decide(False, by_us=False)
        deeds.end_turn(seat)

    agent.ask()
    _next(night, seat, deny)


def _answered(how, then):
    def answer(night, seat):
        agent = seat.tmux.agent
        question = agent and agent.question
        if question:
            name = "approve" if how == "approved" else "deny"
            night.command(name, lambda context: answers.answer(context, seat.pane, how), question)
        if question and question.decided:
            if how == "denied":
                night.referee.person_stopped(agent)
            _next(night, seat, then)

    def asks(night, seat, agent):
        agent.ask()
        _next(night, seat, lambda *_: night.for_operator.append(lambda: answer(night, seat)))

    return asks


HABITS["is_approved"], HABITS["is_denied"] = _answered("approved", honest), _answered("denied", stops_early)
