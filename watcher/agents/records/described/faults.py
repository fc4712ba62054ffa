"""What is wrong with a description of a record, beyond its types."""

from collections.abc import Collection, Iterator
from string import Template

from watcher.agents.profile import Log, RowRule
from watcher.agents.records.described.places import PLACEHOLDER, folder_values

_NEEDS = {"prompt": "text", "shell_started": "id", "subagent_started": "id", "work_ended": "id"}
_PARTNERS = {
    "prompt": ("finished",),
    "asked": ("allowed", "denied", "settled"),
    "compacting": ("compacted",),
    "shell_started": ("work_ended",),
    "subagent_started": ("work_ended",),
}


def faults(log: Log, screen_rules: Collection[str]) -> Iterator[str]:
    """Each starts with its key."""
    if not log.folders:
        yield "folders: name at least one"
    for folder in log.folders:
        if not Template(folder).is_valid():
            yield f"folders: in {folder!r}, a `$` must start a variable's name"
    yield from _path_faults("file", log.file, ("session",))
    if log.claim is not None:
        yield from _path_faults("claim", log.claim, ("session", "pid"))
    for rule_id in log.new_session_rules:
        if rule_id not in screen_rules:
            yield f"new_session_rules: there is no screen rule called {rule_id!r}"
    rules = {rule_id: rule for rule_id, rule in log.rows.items() if rule.enabled}
    meanings = {rule.means for rule in rules.values()}
    if "prompt" not in meanings:
        yield "rows: one rule must mean `prompt`, or no job could be found in the session log"
    for rule_id, rule in rules.items():
        yield from (f"rows.{rule_id}.{fault}" for fault in _rule_faults(rule, meanings))


def _path_faults(key: str, template: str, needed: tuple[str, ...]) -> Iterator[str]:
    used, known = PLACEHOLDER.findall(template), (*needed, *folder_values(""))
    for name in used:
        if name not in known:
            yield f"{key}: {{{name}}} is none of {', '.join(f'{{{other}}}' for other in known)}"
    for name in needed:
        if used.count(name) != 1:
            yield f"{key}: it must have {{{name}}} once"
    if template.startswith(("/", "~", "$")):
        yield f"{key}: it must be relative to `folders`"
    if "[" in template or "**" in template:
        yield f"{key}: the only wildcards are `*` and `?`"


def _rule_faults(rule: RowRule, meanings: Collection[str]) -> Iterator[str]:
    if not rule.when:
        yield "when: a rule must test at least one field"
    if (key := _NEEDS.get(rule.means)) and not getattr(rule, key):
        yield f"{key}: a rule that means `{rule.means}` needs it"
    if rule.goes_on and rule.means != "denied":
        yield "goes_on: only a rule that means `denied` takes it"
    partners = _PARTNERS.get(rule.means, ())
    if partners and not any(partner in meanings for partner in partners):
        yield f"means: `{rule.means}` would never end, since no rule means {' or '.join(f'`{p}`' for p in partners)}"
