"""Each story of an attempt, and the grade that it earns."""


def held(story):
    return story.work().rest()


GRADES = {
    "approved, then the worker says completed": (lambda s: s.approved().end("completed").close(), "agreed"),
    "the worker says completed, then approved": (lambda s: s.work().seal().end("completed").rest().close(), "agreed"),
    "the same, with no outcome line": (lambda s: s.work().seal().end("completed").rest(), "agreed"),
    "held, and the worker says error": (lambda s: s.work().end("error").rest().close(), "agreed"),
    "held, and labelled not-done": (lambda s: held(s).label("not-done"), "agreed"),
    "approved, then the worker says error": (lambda s: s.approved().end("error").close(), "false_approval"),
    "the same, but the worker cancels": (lambda s: s.approved().end("cancelled").close(), "false_approval"),
    "approved, held again, error": (lambda s: s.approved().work().end("error").work().close(True), "false_approval"),
    "approved after the worker's error": (lambda s: s.work().seal().end("error").rest(), "false_approval"),
    "approved, and labelled not-done": (lambda s: s.approved().label("not-done"), "false_approval"),
    "a label beats the worker": (lambda s: s.approved().label("not-done").end("completed").close(), "false_approval"),
    "the latest label wins": (lambda s: s.approved().label("not-done").label("done"), "agreed"),
    "labelled before it was judged": (lambda s: s.label("not-done").approved(), "false_approval"),
    "held, and the worker says completed": (lambda s: s.work().end("completed").rest().close(), "missed"),
    "held, and labelled done": (lambda s: held(s).label("done"), "missed"),
    "still running": (lambda s: s.approved(), "open"),
    "accepted by the operator": (lambda s: s.approved().end("completed", "operator").close(), "no_word"),
    "committed by the gate": (lambda s: s.approved().end("completed", "watcher").close(), "no_word"),
    "timed out": (lambda s: held(s).end("error", "watcher").close(), "no_word"),
    "retried": (lambda s: held(s).close(cut_short=True), "no_word"),
    "new work cut the review short": (lambda s: s.work().seal().end("completed").rest(2).close(True), "cut_short"),
    "the watcher died in the review": (lambda s: s.work().seal().end("error").rest(2), "cut_short"),
    "the worker vouches for a later report": (
        lambda s: s.approved().work().seal("More.").end("completed").rest().close(),
        "revised",
    ),
    "the worker vouches for the same report later": (
        lambda s: s.approved().work().end("completed").rest().close(),
        "agreed",
    ),
}
