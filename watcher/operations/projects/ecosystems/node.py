"""JavaScript, with npm, pnpm, Yarn or Bun."""

import posixpath
import re
import shlex

from watcher.operations.projects.ecosystems import Commands, Folder, in_folder, runner_named, table

_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_EACH_WORKSPACE = {"pnpm": "pnpm --recursive test", "bun": "bun run --filter '*' test"}
_WATCH = re.compile(r" --watch(All|-all)?(=true)?(?=\s|$)|(?<=vitest) (watch|dev|-w)\b")
_TEST_FILE = re.compile(r"(^|/)(test/.*|test|test-[^/]*|[^/]*[._-]test)\.[cm]?js$")


def recognises(folder: Folder) -> bool:
    return folder.has("package.json")


def candidates(folder: Folder) -> list[Commands]:
    root = next((above for above in folder.upwards() if above.has(*_LOCKS) or _has_workspaces(above)), folder)
    tool = _tool(root)
    if not folder.is_installed(tool):
        return []
    needs_packages = bool(_dependencies(folder) or _dependencies(root)) or _has_workspaces(root)
    setup = in_folder(posixpath.relpath(root.path, folder.path), _install(root, tool)) if needs_packages else None
    first = _install_if_missing(folder, root, tool) if needs_packages else ""
    lint = f"{first}{tool} run lint" if "lint" in _scripts(folder) else None
    return [Commands(first + test, results, setup, lint, first) for test, results in _tests(folder, root, tool)]


def _install_if_missing(folder: Folder, root: Folder, tool: str) -> str:
    """For a second work tree. The first one's packages will not do: those of a workspace link to its own code."""
    place = posixpath.relpath(root.path, folder.path)
    marks = ("node_modules", ".pnp.cjs") if tool == "yarn" else ("node_modules",)
    has_them = " || ".join(f"test -e {posixpath.normpath(f'{place}/{mark}')}" for mark in marks)
    return f"({has_them} || {_install(root, tool) if place == '.' else f'(cd {place} && {_install(root, tool)})'}) && "


def _tests(folder: Folder, root: Folder, tool: str) -> list[tuple[str, str | None]]:
    scripts, tests = _scripts(folder), []
    script = scripts.get("test", "")
    declared = runner_named(" ".join({"jest", "vitest"} & {*_dependencies(folder), *_dependencies(root)}))
    if script and "no test specified" not in script:
        results = runner_named(_with_called(script, scripts)) or declared
        if _WATCH.search(script) and folder.is_installed("npm"):
            tests.append((f"npm exec --no -c {shlex.quote(_WATCH.sub('', script))}", results))
        tests.append(("bun run test" if tool == "bun" else f"{tool} test", results))
    elif _has_workspaces(folder):
        packages = [posixpath.dirname(name) for name in folder.files() if name.endswith("/package.json")]
        theirs = [_scripts(folder.at(posixpath.join(folder.name, name))).get("test", "") for name in packages]
        if any(theirs):
            each = _EACH_WORKSPACE.get(tool, "npm test --workspaces --if-present")
            tests.append((each, runner_named("\n".join(theirs))))
    # The script may also lint or build, and need a program that is missing.
    if declared:
        start = {"npm": "npm exec --no --", "pnpm": "pnpm exec"}.get(tool, f"{tool} run")
        tests.append((f"{start} {'vitest run' if declared == 'vitest' else 'jest'}", declared))
    elif (
        (not tests or tests[0][1] == "node")
        and folder.is_installed("node")
        and any(map(_TEST_FILE.search, folder.files()))
    ):
        tests.append(("node --test", "node"))
    return tests


def _tool(root: Folder) -> str:
    named = str(root.parsed("package.json").get("packageManager")).partition("@")[0]
    wanted = [named] if named in _LOCKS.values() else []
    wanted += [tool for lock, tool in _LOCKS.items() if root.has(lock)]
    wanted += ["pnpm"] if root.has("pnpm-workspace.yaml") else []
    return next(filter(root.is_installed, wanted), "npm")


def _install(root: Folder, tool: str) -> str:
    """None of these writes a lock file, which would count as the job's change."""
    is_locked = any(root.has(lock) for lock, owner in _LOCKS.items() if owner == tool)
    if tool == "npm":
        return "npm ci" if is_locked else "npm install --no-package-lock"
    if tool == "yarn" and (root.has(".yarnrc.yml") or "__metadata:" in root.read("yarn.lock")):
        return "yarn install --immutable" if is_locked else "yarn install"
    return f"{tool} install {'--frozen-lockfile' if is_locked else '--no-save' if tool == 'bun' else '--no-lockfile'}"


def _has_workspaces(folder: Folder) -> bool:
    return folder.has("pnpm-workspace.yaml") or "workspaces" in folder.parsed("package.json")


def _dependencies(folder: Folder) -> list[str]:
    package = folder.parsed("package.json")
    return [name for kind in ("dependencies", "devDependencies", "peerDependencies") for name in table(package, kind)]


def _scripts(folder: Folder) -> dict[str, str]:
    scripts = table(folder.parsed("package.json"), "scripts")
    return {name: script for name, script in scripts.items() if isinstance(script, str)}


def _with_called(script: str, scripts: dict[str, str]) -> str:
    """The script, and those that it names."""
    reached = [script]
    for text in reached:
        called = (scripts[word] for word in re.findall(r"[\w:.-]+", text) if word in scripts)
        reached += [other for other in dict.fromkeys(called) if other not in reached]
    return "\n".join(reached)
