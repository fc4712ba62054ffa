"""Holding the page's scripts to what Safari 16.0 has, with no Safari: by their text, and by taking the rest away."""

import re
from pathlib import Path

_LACKS = (Path(__file__).parents[3] / "fixtures/browsers/safari-16.0-lacks.json").read_text()
REMOVE_WHAT_IT_LACKS = f"""
for (const [name, members] of Object.entries({_LACKS})) {{
    const owner = globalThis[name];
    if (members.length === 0) delete globalThis[name];
    const holders = [owner, owner?.prototype, name === "Window" && globalThis].filter(Boolean);
    for (const member of members) {{
        if (member.endsWith("_static")) delete owner?.[member.slice(0, -7)];
        else for (const holder of holders) delete holder[member];
    }}
}}"""
# Each of these keeps a whole module from loading.
_SYNTAX = {
    "a lookbehind": r"\(\?<[=!]",
    "a modifier in a pattern": r"\(\?-?[ims]+(-[ims]+)?:",
    "the v flag": r"[^\s/]/[dgimsy]*v[dgimsy]*[.,;)]",
    "a static block": r"\bstatic\s*\{",
    "import attributes": r"""["']\s+(with|assert)\s*\{""",
    "a using declaration": r"\busing\s+\w+\s*=",
}


def newer_syntax(script):
    return [name for name, pattern in _SYNTAX.items() if re.search(pattern, script)]
