"""`config.toml` in the registry root. Flags override it."""

import os
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, field

from policy.gate.watch_state import Timing
from policy.jobs.record import FORMAT, why_format_is_too_new
from watcher.config.alerts import Alerts
from watcher.config.mqtt import Mqtt
from watcher.config.section import Section
from watcher.config.web import Web
from watcher.errors import BadInput

MAX_SECONDS = 366 * 86400
MAX_CONFIG_BYTES = 1 << 20


class Config(Section, frozen=True):
    format: int = FORMAT
    commit: bool = False
    quiet_seconds: Annotated[float, Meta(ge=0, le=MAX_SECONDS)] = 15.0
    idle_seconds: Annotated[float, Meta(gt=0, le=MAX_SECONDS)] = 1.0
    check_timeout_seconds: Annotated[float, Meta(gt=0, le=MAX_SECONDS)] = 300.0
    retry_seconds: Annotated[float, Meta(ge=0, le=MAX_SECONDS)] = 30.0
    max_checks: Annotated[int, Meta(ge=1, le=1000)] | None = None
    alerts: Alerts = field(default_factory=Alerts)
    mqtt: Mqtt = field(default_factory=Mqtt)
    web: Web = field(default_factory=Web)

    @property
    def checks_at_once(self) -> int:
        return self.max_checks or max((os.cpu_count() or 1) // 2, 2)

    @property
    def timing(self) -> Timing:
        return Timing(self.quiet_seconds, self.idle_seconds, self.retry_seconds)


def load_config(path: Path) -> Config:
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise BadInput(f"{path} is larger than 1 MB, which is too large for a config. Fix or remove it.")
        table = msgspec.toml.decode(path.read_text("utf-8-sig"))
        if why := why_format_is_too_new(table.get("format"), path):
            raise BadInput(why)
        return msgspec.convert(table, Config)
    except (FileNotFoundError, NotADirectoryError):
        return Config()
    except UnicodeError as error:
        raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"{path}: {error}. Fix that, or remove the file to use the defaults.") from error


def parse_duration(text: str) -> float:
    from pytimeparse2 import parse  # type: ignore[import-untyped]

    seconds = parse(text)
    if not isinstance(seconds, int | float) or not 0 <= seconds <= MAX_SECONDS:
        raise BadInput(f"{text!r} is not a duration of up to a year. Write it like 90, 90s, 15m or 4h.")
    return float(seconds)


def engine_infers() -> bool:
    """False under the rollback switch: the watcher then neither completes, times out nor interrupts a job."""
    return os.environ.get("MAM_ENGINE_CAS") != "0"
