"""`make fuzz`: run atheris on one target for some seconds. What fails is kept in `found/`, where it becomes a test."""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["watcher", "policy"]):
    from tests.fuzz.targets import TARGETS

name, seconds = sys.argv[1:]
target, seeds = TARGETS[name]
found = Path(__file__).with_name("found")
found.mkdir(exist_ok=True)
with tempfile.TemporaryDirectory() as corpus:
    for number, seed in enumerate(seeds()):
        Path(corpus, str(number)).write_bytes(seed)
    flags = [f"-max_total_time={seconds}", "-timeout=10", "-max_len=16384", f"-artifact_prefix={found}/{name}-"]
    atheris.Setup([sys.argv[0], corpus, *flags], target)
    atheris.Fuzz()
