"""Read an agent's state from its screen, by the rules of its profile."""

from policy.panes.observations import Background
from watcher.agents.profile import Profile, ScreenRules, SetbackRule, StateRule
from watcher.agents.screen.menus import read_menu
from watcher.agents.screen.patterns import before_first
from watcher.agents.screen.regions import Regions
from watcher.agents.screen.screens import Reading, Screen

_PRECEDENCE = ("blocked", "working", "unknown", "idle")
_EDGES = ("│", "┃")


def classify(profile: Profile, screen: Screen) -> Reading:
    """Idle wins only when an idle rule matches and no other does. With no match the state is unknown."""
    rules = profile.screen
    regions = Regions(rules, screen)
    draft = regions.text("draft")
    winner = next((pair for pair in sorted(rules.rules.items(), key=_rank) if regions.meet(pair[1])), None)
    if winner is None:
        return Reading("unknown", None, _background(rules, regions), draft=draft)
    rule_id, rule = winner
    setback = next(filter(regions.meet, rules.setbacks.values()), None) if rule.state == "idle" else None
    return Reading(
        rule.state,
        rule_id,
        _background(rules, regions),
        menu=read_menu(rule, rules.dialog, regions) if rule.state == "blocked" else None,
        draft=None if rule.state == "blocked" else draft,
        setback=setback.kind if setback else None,
        compacting=rule.state == "working" and any(map(regions.meet, rules.compacting.values())),
        passing=bool(setback and setback.kind == "error" and setback.passing),
        limit_words=_named_words(setback, regions) if setback and setback.kind == "usage_limit" else "",
        error_words=_error_words(setback, regions) if setback and setback.kind == "error" else "",
    )


def _named_words(rule: SetbackRule, regions: Regions) -> str:
    """Without the frame's edge, which stands between the rows of a wrapped sentence."""
    return " ".join(word for name in regions.named(rule) for word in name.split() if word not in _EDGES)


def _error_words(rule: SetbackRule, regions: Regions) -> str:
    """From where the rule matches, since a prompt or an answer above that may speak of anything."""
    texts = ((pattern, regions.text(region) or "") for region, pattern in rule.when.items())
    words = " ".join(text.removeprefix(before_first(pattern, text) or "") for pattern, text in texts)
    return " ".join(word for word in words.split() if word not in _EDGES)


def _rank(pair: tuple[str, StateRule]) -> tuple[int, bool]:
    """A rule that names a dialog's kind goes before one that does not, wherever each was defined."""
    rule = pair[1]
    return _PRECEDENCE.index(rule.state), rule.kind == "unknown"


def _background(rules: ScreenRules, regions: Regions) -> tuple[Background, ...]:
    """For each kind of work, what the first matching rule sees; a screen often shows the same work twice."""
    work: list[Background] = []
    for rule_id, rule in rules.background.items():
        if all(seen.kind != rule.kind for seen in work) and regions.meet(rule):
            work += [Background(rule.kind, name) for name in regions.named(rule) or [rule_id]]
    return tuple(work)
