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

# After a `cd` they would wait for a person. A rule that allowed `cd` would hold before any allowed command.
[[rule]]
toolName = "run_shell_command"
commandRegex = {after_cd}
decision = "deny"
denyMessage = "Run this command again with no `cd` before it, and with the paths that the job gave."
modes = ["default", "autoEdit"]
priority = 0
"""


def additions(target: SetupTarget) -> list[Addition]:
    prefixes = list(target.footer_commands)
    # Gemini matches a pattern against the command as JSON, so a bare quote is the command's end.
    start = "(?:" + "|".join(re.escape(_quoted(prefix)[1:-1]) for prefix in prefixes) + ") "
    with_stderr, after_cd = f'{start}(?:[^<>]* 2>&1"|[^<>]* 2>&1 &&[^<>]* 2>&1")', f"cd [^&;|]* && {start}"
    return [
        File(
            "Lets Gemini CLI write and seal a job's report without asking. Restart Gemini CLI afterwards.",
            target.folder("GEMINI_CLI_HOME", ".") / ".gemini" / "policies" / "panewatch.toml",
            _POLICY.format(prefixes=_quoted(prefixes), with_stderr=_quoted(with_stderr), after_cd=_quoted(after_cd)),
        )
    ]


def _quoted(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)
