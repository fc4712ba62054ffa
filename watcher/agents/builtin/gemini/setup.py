"""Gemini CLI: a policy file of our own, beside the user's.

`panewatch run` has no flag for this. `--policy` puts the user's own policies aside, and a command named in
`--allowed-tools` makes Gemini refuse every other.
"""

import json
import shlex

from watcher.agents.setup.additions import Addition, File, SetupTarget

_COMMANDS = ("report finalize", "event completed", "event error")
_POLICY = """\
# Written by `panewatch setup gemini`. The lowest priority, so that any rule of yours wins.

[[rule]]
toolName = "write_file"
argsPattern = '\\x00"file_path":"[^"]*\\.mam/work/[\\w-]+/\\d+/report-final\\.md(\\.tmp)?"'
decision = "allow"
priority = 0

[[rule]]
toolName = "run_shell_command"
commandPrefix = {prefixes}
decision = "allow"
priority = 0
"""


def additions(target: SetupTarget) -> list[Addition]:
    prefixes = [f"{shlex.quote(target.executable)} {command}" for command in _COMMANDS]
    return [
        File(
            "Lets Gemini CLI write and seal a job's report without asking. Restart Gemini CLI afterwards.",
            target.folder("GEMINI_CLI_HOME", ".") / ".gemini" / "policies" / "panewatch.toml",
            _POLICY.format(prefixes=json.dumps(prefixes, ensure_ascii=False)),
        )
    ]
