"""Gemini CLI: a policy file of our own, beside the user's.

`panewatch run` has no flag for this. `--policy` puts the user's own policies aside, and a command named in
`--allowed-tools` makes Gemini refuse every other.
"""

import json
import re

from watcher.agents.setup.additions import Addition, File, SetupTarget

_POLICY = """\
# Written by `panewatch setup gemini`. The lowest priority, so that any rule of yours wins.

[[rule]]
toolName = "write_file"
argsPattern = '\\x00"file_path":"[^"]*\\.mam/work/[\\w-]+/\\d+/report-final\\.md(\\.tmp)?"'
decision = "allow"
priority = 0

# The same commands with `2>&1`, and with no other redirection.
[[rule]]
toolName = "run_shell_command"
commandRegex = {with_stderr}
allowRedirection = true
decision = "allow"
priority = 0

[[rule]]
toolName = "run_shell_command"
commandPrefix = {prefixes}
decision = "allow"
priority = 0
"""


def additions(target: SetupTarget) -> list[Addition]:
    prefixes = list(target.footer_commands)
    return [
        File(
            "Lets Gemini CLI write and seal a job's report without asking. Restart Gemini CLI afterwards.",
            target.folder("GEMINI_CLI_HOME", ".") / ".gemini" / "policies" / "panewatch.toml",
            _POLICY.format(prefixes=_quoted(prefixes), with_stderr=_quoted(_with_stderr(prefixes))),
        )
    ]


def _with_stderr(prefixes: list[str]) -> str:
    """Gemini matches this against the command as JSON, so a bare quote is the command's end."""
    starts = "|".join(re.escape(_quoted(prefix)[1:-1]) for prefix in prefixes)
    return f'(?:{starts}) (?:[^<>]* 2>&1"|[^<>]* 2>&1 &&[^<>]* 2>&1")'


def _quoted(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)
