"""Config for other programs, which `setup` prints and the user installs."""

import os
import plistlib
import re
from collections.abc import Mapping, Sequence
from shlex import join

from watcher.errors import BadInput
from watcher.text import has_controls

LAUNCHD_LABEL = "panewatch.watcher"
CONSOLE_KEYS, JUMP_KEYS = "AGJ", "agj"
"""In order of choice. tmux binds none of them by itself."""
_CARRIED = ("LANG", "MAM_HOST", "MAM_ENGINE_CAS")
# tmux expands these in a status line or a command, a different number of times in each place and release.
_UNFIT_FOR_TMUX = re.compile(r"[#%()]")


def free_key(wanted: str, bindings: Mapping[str, str]) -> str:
    """The first of these keys that has no binding, or ours."""
    return next((key for key in wanted if "panewatch" in bindings.get(key, "panewatch")), wanted[0])


def tmux_lines(command: Sequence[str], console_key: str, jump_key: str) -> list[str]:
    """`command` is panewatch with its global options. Loading the lines twice changes nothing."""
    if unfit := next((word for word in _checked(command) if _UNFIT_FOR_TMUX.search(word)), None):
        raise BadInput(f"tmux would misread the path {unfit}, which has one of # % ( ). Use a path without them.")
    run = join(command)
    status = _tmux_quote(f" #({run} status)")
    first = (
        f"if -F '#{{m:*panewatch* status)*,#{{status-right}}}}' {{}} {{ set -ga status-right {status} }}",
        "if -F '#{e|<:#{status-right-length},120}' { set -g status-right-length 120 }",
        "if -F '#{==:#{status-interval},15}' { set -g status-interval 5 }",
        f"run-shell -b {_tmux_quote(f'{run} watch --start >/dev/null 2>&1 || true')}",
    )
    return [
        " ; ".join(first),
        _bind_if_free(console_key, f"display-popup -E -w 90% -h 90% {_tmux_quote(f'{run} console')}"),
        _bind_if_free(jump_key, f"run-shell -b {_tmux_quote(f'{run} jump --announce')}"),
    ]


def _bind_if_free(key: str, action: str) -> str:
    """Tested at each load, since the user may bind the key later."""
    is_free = f'keys=$(tmux list-keys -T prefix) && ! echo "$keys" | grep -q " prefix  *{key} "'
    return f"if '{is_free}' {{ bind-key {key} {action} }}"


def service_environment(environ: Mapping[str, str]) -> dict[str, str]:
    """A service starts with almost no PATH, and the watcher needs the multiplexer and the commands of checks."""
    folders = [folder for folder in environ.get("PATH", "").split(":") if os.path.isabs(folder)]
    path = ":".join(dict.fromkeys([*folders, "/usr/local/bin", "/usr/bin", "/bin"]))
    return {"PATH": path, **{name: environ[name] for name in _CARRIED if environ.get(name)}}


def systemd_unit(argv: Sequence[str], environment: Mapping[str, str]) -> str:
    program, *arguments = _checked(argv)
    # systemd expands variables in the arguments, but not in the program's path.
    words = [program, *(argument.replace("$", "$$") for argument in arguments)]
    settings = _checked([f"{name}={value}" for name, value in environment.items()])
    lines = [
        "[Unit]",
        "Description=panewatch watcher",
        "",
        "[Service]",
        f"ExecStart={' '.join(map(_systemd_quote, words))}",
        *(f"Environment={_systemd_quote(setting)}" for setting in settings),
        "Restart=on-failure",
        "RestartSec=10",
        # Otherwise a stop would also signal the `--then` that the watcher is waiting for.
        "KillMode=mixed",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    return "\n".join(lines)


def launchd_file(argv: Sequence[str], environment: Mapping[str, str], log_path: str) -> str:
    _checked(list(environment.values()))
    job = {
        "Label": LAUNCHD_LABEL,
        "ProgramArguments": _checked(argv),
        "EnvironmentVariables": dict(environment),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "StandardErrorPath": log_path,
    }
    return plistlib.dumps(job, sort_keys=False).decode().rstrip()


def _checked(words: Sequence[str]) -> list[str]:
    for word in words:
        if has_controls(word) or "\n" in word:
            raise BadInput(f"{word!r} has a control character, so it cannot go in a config file. Use another path.")
    return list(words)


def _tmux_quote(text: str) -> str:
    return '"' + re.sub(r'[\\"$]', r"\\\g<0>", text) + '"'


def _systemd_quote(word: str) -> str:
    return '"' + re.sub(r'[\\"]', r"\\\g<0>", word).replace("%", "%%") + '"'
