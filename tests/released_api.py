"""The public functions and classes of `policy` and `shadow`, with their parameters in order."""

import importlib
import inspect
import json
import pkgutil
import sys


def public_api():
    found = {}
    for package in ("policy", "shadow"):
        for listed in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
            module = importlib.import_module(listed.name)
            for name, value in vars(module).items():
                if (
                    name[0] != "_"
                    and getattr(value, "__module__", None) == listed.name
                    and not hasattr(value, "__origin__")
                ):
                    found |= dict(_entries(f"{listed.name}:{name}", value))
    return found


def resolve(name):
    module, _, path = name.partition(":")
    value = importlib.import_module(module)
    for part in path.split("."):
        value = getattr(value, part)
    return value


def parameters(value):
    """A `*` marks one that can be given only by name, and a `=` one that has a default."""
    if isinstance(value, property) or (inspect.isclass(value) and issubclass(value, Exception)):
        return []
    listed = inspect.signature(value).parameters.values()
    optional = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return [
        "*" * (one.kind == one.KEYWORD_ONLY) + one.name + "=" * (one.default is not one.empty or one.kind in optional)
        for one in listed
    ]


def _entries(name, value):
    yield name, parameters(value)
    for member, inner in vars(value).items() if inspect.isclass(value) else ():
        if member[0] != "_" and (inspect.isfunction(inner) or isinstance(inner, property)):
            yield f"{name}.{member}", parameters(inner)


if __name__ == "__main__":
    json.dump(public_api(), sys.stdout)
