"""Rust. Cargo fetches what it needs by itself, so there is no setup."""

from watcher.operations.projects.ecosystems import Commands, Folder


def recognises(folder: Folder) -> bool:
    return folder.has("Cargo.toml")


def candidates(folder: Folder) -> list[Commands]:
    if not folder.is_installed("cargo"):
        return []
    scope = " --workspace" if "workspace" in folder.parsed("Cargo.toml") else ""
    lint = f"cargo clippy{scope}" if folder.is_installed("cargo-clippy") else None
    return [Commands(f"cargo test{scope} --no-fail-fast", "cargo", lint=lint)]
