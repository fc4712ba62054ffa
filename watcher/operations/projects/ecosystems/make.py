"""A Makefile's target for tests, which comes before the ways of the main language."""

import os
import re
from collections import defaultdict

from watcher.operations.projects.ecosystems import Commands, Folder, runner_named

_NAMES = ("GNUmakefile", "makefile", "Makefile")
_RULE = re.compile(r"^([^\s#:=][^\n#:=]*)::?(?![:=])(.*)((?:\n(?:\t.*|#.*|if.*|else.*|endif.*|$))*)", re.MULTILINE)
_INSTALLS = re.compile(
    r"\b(pip3?|poetry|pdm|npm|pnpm|yarn|bun) (install|sync|ci)\b|\buv (sync|run)\b|setup\.py develop"
)


def candidates(folder: Folder, others: list[Commands]) -> list[Commands]:
    """`others` are the ways of the folder's main language, whose environment the target needs too."""
    rules = _rules(folder)
    target = next((name for name in ("test", "tests", "check") if name in rules), None)
    if target is None or not folder.is_installed("make"):
        return []
    recipes = _recipes(target, rules, folder.read(_name(folder)))
    if others and _INSTALLS.search(recipes):
        # In the user's checkout, it would change their own environment.
        return []
    base = others[0] if others else Commands("")
    results = runner_named(recipes) or base.results
    lint = _command(folder, "lint", rules, base) if "lint" in rules else base.lint
    return [Commands(_command(folder, target, rules, base), results, base.setup, lint, advice=base.advice)]


def _command(folder: Folder, target: str, rules: dict[str, str], base: Commands) -> str:
    if os.path.lexists(folder.path / target) and target not in rules.get(".PHONY", "").split():
        # Make would call the folder of that name up to date. `-B` would rebuild everything, and macOS has no `--eval`.
        return f"{base.prefix}sh -c 'echo .PHONY: {target} | make -f {_name(folder)} -f - {target}'"
    return f"{base.prefix}make {target}"


def _name(folder: Folder) -> str:
    return next(filter(folder.has, _NAMES), "Makefile")


def _rules(folder: Folder) -> dict[str, str]:
    """Each target's prerequisites and recipe."""
    rules: defaultdict[str, str] = defaultdict(str)
    for targets, needs, recipe in _RULE.findall(folder.read(_name(folder)).replace("\\\n", " ")):
        for target in targets.split():
            rules[target] += f"{needs.partition('#')[0]}{recipe}\n"
    return dict(rules)


def _recipes(target: str, rules: dict[str, str], makefile: str) -> str:
    """All that the target may run, with plain variables filled in."""
    reached = [target]
    for name in reached:
        needs, _, recipe = rules[name].partition("\n")
        called = " ".join([needs, *re.findall(r"(?:\$[({]MAKE[)}]|\bmake) (.*)", recipe)])
        reached += [word for word in dict.fromkeys(called.split()) if word in rules and word not in reached]
    values = dict(re.findall(r"^(?:export )?(\w+) *[:?]*= *(.{0,200})", makefile, re.MULTILINE))
    return re.sub(r"\$[({](\w+)[)}]", lambda found: values.get(found[1], ""), "".join(rules[name] for name in reached))
