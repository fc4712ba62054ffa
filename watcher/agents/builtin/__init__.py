"""One folder for each agent: `profile.toml`, and where it has them `reader.py` and `setup.py`."""

from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Literal

FOLDER = Path(__file__).parent


def profile_paths() -> dict[str, Path]:
    return {path.parent.name: path for path in sorted(FOLDER.glob("*/profile.toml"))}


def module(agent: str, part: Literal["reader", "setup"]) -> ModuleType | None:
    if not agent.isidentifier() or not (FOLDER / agent / f"{part}.py").exists():
        return None
    return import_module(f"{__name__}.{agent}.{part}")
