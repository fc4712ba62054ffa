"""What an agent is given to work alone in a task's tree: its profile's flags, and some of the user's variables."""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from shlex import quote
from string import Template

from blake3 import blake3

from policy.secrets import is_secret
from watcher.agents import builtin
from watcher.agents.launch import with_values
from watcher.agents.profile import Profile, SignIn
from watcher.errors import BadInput
from watcher.files import make_private, read_regular, storage, write_whole

_TOOL_SETTING = re.compile(
    r"""(?!MAM_)(\w+_)?(HOME|ROOT|PREFIX) | \w*(PATH|FLAGS) | LANG(UAGE)? | TZ | CC | CXX | VIRTUAL_ENV
    | (PYTHON|RUST)\w* | GO(ROOT|BIN|PROXY|PRIVATE|NO\w+|SUMDB|\w*CACHE|TOOLCHAIN|ENV|WORK|EXPERIMENT|OS|ARCH)
    | (LC|PIP|UV|POETRY|PDM|CONDA|PYENV|PYTEST|NODE|NPM|npm_config|NVM|PNPM|YARN|BUN|COREPACK|CGO|CARGO|JAVA|GRADLE
      |MAVEN|GEM|BUNDLE|RBENV|DOTNET|CMAKE|ASDF|MISE|NIX|SSL_CERT)_\w+
    | \w+_CA_BUNDLE | DJANGO_SETTINGS_MODULE | DEVELOPER_DIR | SDKROOT | GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)""",
    re.VERBOSE,
)
_PROXY = re.compile(r"(https?|all|no)_proxy", re.IGNORECASE)
"""Part of every sign-in, password and all, since the model cannot be reached without it."""
_PLAIN_COMMAND = re.compile(r"(?!\w+=)[\w./-]+( [\w./:=@+-]+)*", re.ASCII)
"""One program and its words, which any agent's rules can name."""
_UV_SCRIPT = """#!/bin/sh
for word; do shift; [ "$word" = --isolated ] || set -- "$@" "$word"; done
exec {uv} "$@"
"""
_MAX_CONFIG_BYTES = 1 << 20


def default_agent(profiles: Mapping[str, Profile], path: str) -> str:
    """The first on `path`, but one that can work alone comes before one that may ask. Raises BadInput."""
    known = [profiles[name] for name in profiles if profiles[name].process.programs]
    found = (
        (not profile.unattended.args, place, profile.process.programs[0])
        for place, folder in enumerate(path.split(os.pathsep))
        for profile in known
        if os.path.isabs(folder) and shutil.which(profile.process.programs[0], path=folder)
    )
    if first := min(found, default=None):
        return first[2]
    names = ", ".join(profile.process.programs[0] for profile in known)
    raise BadInput(f"no agent was found on your PATH. Install one of {names}, or name yours with --spawn CMD.")


def arguments(profile: Profile, checks: Iterable[str], tree: Path, tools: Path) -> list[str]:
    """For a bare name. `checks` are command lines, and `prepare` must be given the same."""
    unattended, commands, scripts = profile.unattended, list[str](), _scripts(checks := list(checks), tools)
    for check in map(str.strip, checks):
        # Its last step, which an agent that is already in the right folder runs by itself.
        commands += filter(_PLAIN_COMMAND.fullmatch, [check.rpartition(" && ")[2]])
    commands += (quote(str(script)) for script in scripts.values())
    values = _values(tree, tools)
    return [
        *(with_values(word, values) for word in (*unattended.args, *(unattended.script_args if scripts else ()))),
        *(with_values(word, {"{check}": one}) for one in dict.fromkeys(commands) for word in unattended.check_args),
    ]


def prepare(profile: Profile, checks: Iterable[str], tree: Path, tools: Path) -> dict[str, str]:
    """Makes the files that `arguments` names, and returns the variables that go with them. Raises StorageError."""
    scripts = _scripts(checks, tools) if profile.unattended.check_args else {}
    with storage("write", tools):
        for folder in (tools, tools / "checks", tools / "tmp"):
            make_private(folder)
        for check, script in scripts.items():
            write_whole(script, f"""#!/bin/sh\neval {quote(check)} ${{1+'"$@"'}}\n""".encode(), durable=False)
            script.chmod(0o700)
        listed = json.dumps({check: quote(str(script)) for check, script in scripts.items()})
        write_whole(tools / "checks" / "scripts.json", listed.encode(), durable=False)
    return {name: with_values(value, _values(tree, tools)) for name, value in profile.unattended.env.items()}


def offline_path(path: str, tools: Path) -> str:
    """`uv run --isolated` cannot fill a new environment with no network, so this PATH's `uv` takes the tree's own."""
    if (uv := shutil.which("uv", path=path)) is None:
        return path
    with storage("write", folder := tools / "offline"):
        make_private(folder)
        write_whole(folder / "uv", os.fsencode(_UV_SCRIPT.format(uv=quote(uv))), durable=False)
        (folder / "uv").chmod(0o700)
    return f"{folder}{os.pathsep}{path}"


def handed_over(profile: Profile, environ: Mapping[str, str]) -> dict[str, str]:
    """The tool settings among the user's variables, and the sign-in for this agent. No other secret."""
    sign_in = profile.sign_in
    switched_on = (names for switch, names in sign_in.when_set.items() if environ.get(switch, "0") not in ("", "0"))
    patterns = [*sign_in.variables, *(name for names in switched_on for name in names), *_named_keys(sign_in, environ)]
    return {
        name: value
        for name, value in environ.items()
        if (_TOOL_SETTING.fullmatch(name) and not is_secret(name, value))
        or _PROXY.fullmatch(name)
        or any(fnmatchcase(name, pattern) for pattern in patterns)
    }


def _named_keys(sign_in: SignIn, environ: Mapping[str, str]) -> Sequence[str]:
    """The variables from which the agent's own config says to take a key."""
    for file in sign_in.config_files:
        with suppress(KeyError, OSError):
            text = read_regular(Path(Template(file).substitute(environ)), _MAX_CONFIG_BYTES).decode(errors="replace")
            setting = re.escape(sign_in.key_setting)
            return re.findall(rf"""(?m)^[^#\n]*\b{setting}["']?\s*[=:]\s*["'](?:\{{env:|\$\{{?)?(\w+)""", text)
    return []


def _scripts(checks: Iterable[str], tools: Path) -> dict[str, Path]:
    """Outside the tree, where the agent cannot change them."""
    involved = (check for check in map(str.strip, checks) if not _PLAIN_COMMAND.fullmatch(check))
    return {check: tools / "checks" / f"check-{blake3(check.encode()).hexdigest(4)}" for check in involved}


def _values(tree: Path, tools: Path) -> dict[str, str]:
    return {"{tree}": str(tree), "{tools}": str(tools), "{python}": sys.executable, "{builtin}": str(builtin.FOLDER)}
