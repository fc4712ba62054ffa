"""Go. It fetches what it needs by itself, so there is no setup."""

from watcher.operations.projects.ecosystems import Commands, Folder


def recognises(folder: Folder) -> bool:
    return folder.has("go.mod", "go.work")


def candidates(folder: Folder) -> list[Commands]:
    if not folder.is_installed("go"):
        return []
    # `./...` stops at the edge of a module.
    packages = "$(go list -m -f '{{.Path}}/...')" if folder.has("go.work") else "./..."
    return [Commands(f"go test {packages}", "go", lint=f"go vet {packages}")]
