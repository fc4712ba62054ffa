"""Keeping what commands in a tree of ours do to git's settings and hooks away from the user's."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from shlex import quote

from watcher.files import write_whole
from watcher.git.command import quoted
from watcher.git.repository import linked_git_dir

# pre-commit refuses to install under a `core.hooksPath`, and else writes into the folder that `rev-parse` names.
_GIT_SCRIPT = """#!/bin/sh
git={git} linked={linked} own={own}
is_for_own_folder() {{
    folder=. words=0
    while case ${{1-}} in -C | -c) [ $# -gt 1 ] ;; -*) ;; *) false ;; esac; do
        case $1 in
        -C) case $2 in /*) folder=$2 ;; *) folder=$folder/$2 ;; esac; shift ;;
        -c) shift ;;
        --git-dir*) return 1 ;;
        esac
        shift
    done
    case $* in
    "rev-parse --git-common-dir" | "lfs install"* | "config "*core.hooks[Pp]ath*) ;;
    "config "*)
        for word; do
            case $word in
            --get* | get | --list | -l | list) return 1 ;;
            --unset* | --remove-section | --edit | -e | edit) words=3 ;;
            -*) ;;
            *) words=$((words + 1)) ;;
            esac
        done
        [ $words -gt 2 ] || return 1 ;;
    *) return 1 ;;
    esac
    [ "$("$git" -C "$folder" rev-parse --absolute-git-dir 2>/dev/null)" -ef "$linked" ]
}}
is_for_own_folder "$@" && export GIT_DIR="$own"
exec "$git" "$@"
"""


def own_global_config(environ: Mapping[str, str], top: Path, tools: Path) -> str:
    """It reads the user's, and takes what `git config --global` writes."""
    path, home = tools / "gitconfig", environ.get("HOME", "~")
    usual = f"{environ.get('XDG_CONFIG_HOME') or f'{home}/.config'}/git/config", f"{home}/.gitconfig"
    users = [environ["GIT_CONFIG_GLOBAL"]] if "GIT_CONFIG_GLOBAL" in environ else usual
    text = "".join(f"[include]\npath = {quoted(one)}\n" for one in users if one and one != str(path))
    if linked := linked_git_dir(top):
        # Not for the repositories that the project's tests make.
        condition = quoted("gitdir:" + re.sub(r"[][*?\\]", r"\\\g<0>", str(linked)))
        text += f"[includeIf {condition}]\npath = git/hooks-path\npath = git/config\n"
    if not (path.exists() and path.read_bytes().startswith(os.fsencode(text))):
        write_whole(path, os.fsencode(text), durable=False)
    return str(path)


def own_git_program(environ: Mapping[str, str], top: Path, tools: Path) -> Path | None:
    """A linked tree shares the user's config and hooks. The `git` in this folder sends writes to them elsewhere."""
    own, linked = tools / "git", linked_git_dir(top)
    folders = (folder for folder in environ.get("PATH", os.defpath).split(os.pathsep) if folder != str(own / "bin"))
    git = shutil.which("git", path=os.pathsep.join(folders))
    if linked is None or git is None:
        return None
    for name in ("bin", "hooks", "objects", "refs"):
        (own / name).mkdir(parents=True, exist_ok=True)
    script = _GIT_SCRIPT.format(git=quote(os.path.abspath(git)), linked=quote(str(linked)), own=quote(str(own)))
    hooks = f"[core]\nhooksPath = {quoted(str(own / 'hooks'))}\n"
    for name, text in {"HEAD": "ref: refs/heads/none\n", "hooks-path": hooks, "bin/git": script}.items():
        if not os.path.exists(own / name) or (own / name).read_bytes() != os.fsencode(text):
            write_whole(own / name, os.fsencode(text), durable=False)
    (own / "bin/git").chmod(0o700)
    return own / "bin"
