"""Claude Code runs this file before each shell command of a task. It imports nothing of panewatch, to start quickly.

No permission rule can describe a check such as `{ a || b; } && c` with more arguments. So where a command starts with
one, the script that runs it is put in its place. That allows nothing: Claude Code then judges the whole command.
"""

import json
import os
import re
import sys


def with_script(command: str, scripts: dict[str, str]) -> str:
    for check in sorted(scripts, key=len, reverse=True):
        if found := re.match(rf"(\s*(?:cd [^&;|\n]+ && )?){re.escape(check)}(?![^\s;|&])", command):
            return found[1] + scripts[check] + command[found.end() :]
    return command


def main() -> None:
    call = json.load(sys.stdin.buffer)["tool_input"]
    with open(os.environ["MAM_CHECK_SCRIPTS"], "rb") as file:
        command = with_script(call["command"], json.load(file))
    if command != call["command"]:
        answer = {"hookEventName": "PreToolUse", "updatedInput": call | {"command": command}}
        print(json.dumps({"hookSpecificOutput": answer}))


if __name__ == "__main__":
    main()
