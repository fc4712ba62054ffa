"""Mistral Vibe has no flag that allows a command, and its variables would replace the user's own lists."""

from watcher.agents.setup.additions import Addition, Items, SetupTarget

_WHY = "Lets Vibe write and seal a job's report without asking. Restart Vibe afterwards."
_READERS = """cd echo tree whoami basename cat comm cut date diff dirname du file find fmt fold grep head join less ls
md5sum more nl od paste pwd readlink sha1sum sha256sum shasum sort stat sum tac tail tr uname uniq wc which"""
_ALLOWED_BY_DEFAULT = (*_READERS.split(), "git diff", "git log", "git status")


def additions(target: SetupTarget) -> list[Addition]:
    path = target.folder("VIBE_HOME", ".vibe") / "config.toml"
    reports = ("*/.mam/work/*/report-final.md.tmp", "*/.mam/work/*/report-final.md")
    return [
        Items(_WHY, path, ("tools", "bash", "allowlist"), target.footer_commands, default=_ALLOWED_BY_DEFAULT),
        Items(_WHY, path, ("tools", "write_file", "allowlist"), reports),
    ]
