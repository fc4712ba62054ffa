from statistics import median
from typing import NamedTuple


class Row(NamedTuple):
    measure: str
    value: str
    target: str = ""
    met: bool | None = None


def spread(values, shown):
    return f"{shown.format(median(values))} ({shown.format(min(values))} to {shown.format(max(values))})"
