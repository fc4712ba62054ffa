"""Real git repositories for the tests."""

import subprocess


def git(folder, *args):
    settings = ["user.name=test", "user.email=test@example.invalid", "protocol.file.allow=always"]
    options = [word for setting in settings for word in ("-c", setting)]
    done = subprocess.run(["git", *options, "-C", folder, *args], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def commit(folder, files=None, *flags):
    write(folder, files or {})
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-m", "work", *flags)
    return git(folder, "rev-parse", "HEAD")


def repository(folder, files=None):
    """With no files, it has no commit."""
    folder.mkdir(exist_ok=True)
    git(folder, "init", "-b", "main")
    if files:
        commit(folder, files)
    return folder
