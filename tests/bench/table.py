from typing import NamedTuple


class Row(NamedTuple):
    measure: str
    value: str
    target: str = ""
    met: bool | None = None
