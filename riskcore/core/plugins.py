"""Catalogs that need no list: a file in the right folder is enough."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules
from typing import Any


def declared(package: str, name: str) -> Iterator[Any]:
    """What each module of the package defines under this name, if anything."""
    for found in iter_modules(import_module(package).__path__):
        if own := vars(import_module(f"{package}.{found.name}")).get(name):
            yield own
