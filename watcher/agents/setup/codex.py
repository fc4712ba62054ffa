"""Codex asks nothing for the footer's steps, but only its title can say for certain which thread a pane shows."""

from watcher.agents.setup.additions import Addition, Context, Items


def additions(context: Context) -> list[Addition]:
    return [
        Items(
            "Shows the thread's id in the terminal title, to tie a pane to its session. Restart Codex afterwards.",
            context.folder("CODEX_HOME", ".codex") / "config.toml",
            ("tui", "terminal_title"),
            ("thread-id",),
            default=("activity", "thread-title", "project"),
        )
    ]
