import subprocess

from tests.support.repos import git, repository, write
from watcher.git import patches

ODD = ["a b/c d.txt", 'say "é".txt', "tab\there", "a/b/한글.py"]


def patch_of(top):
    git(top, "add", "-A")
    return subprocess.check_output(["git", "diff", "--cached", "-M"], cwd=top)


def test_each_file_has_its_name_its_kind_and_its_counts(tmp_path):
    top = repository(tmp_path / "r", {"old name": "same\n" * 9, "gone": "-- a\n", "edit": "a\nb\n"})
    (top / "old name").rename(top / "new é")
    (top / "gone").unlink()
    write(top, dict.fromkeys(ODD, "x\n") | {"edit": "a\n++ c\ndiff --git a/x b/x\n", "image": "\0"})
    found = {file.path: file for file, _ in patches.by_file(patch_of(top))}
    assert {path: (one.status, one.insertions, one.deletions) for path, one in found.items()} == {
        **dict.fromkeys(ODD, ("added", 1, 0)),
        "new é": ("renamed", 0, 0),
        "gone": ("removed", 0, 1),
        "edit": ("changed", 2, 1),
        "image": ("added", 0, 0),
    }
    assert (found["new é"].old_path, found["image"].binary) == ("old name", True)


def test_a_small_file_stays_whole_however_large_the_others_are(tmp_path):
    top = repository(tmp_path / "r", {"kept": ""})
    write(top, {"a.lock": "pin\n" * 9000, "b.lock": "other\n" * 9000, "z.py": "fix\n"})
    cut = patches.within(patch_of(top), 4000)
    files = patches.by_file(cut)
    assert [(file.path, file.cut) for file, _ in files] == [("a.lock", True), ("b.lock", True), ("z.py", False)]
    assert files[-1][1].endswith(b"+fix\n") and len(cut) <= 4000
