"""A JSON object whose fields are attributes."""

from __future__ import annotations

import keyword
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Fields:
    """A subclass declares the fields. One that is a Python keyword gets a trailing underscore."""

    def __init__(self, json: dict[str, Any]) -> None:
        self._json = json
        for name, nested in nested_types(type(self)).items():
            key = name[:-1] if keyword.iskeyword(name[:-1]) else name
            setattr(self, name, convert(json.get(key), nested))

    def to_dict(self) -> dict[str, Any]:
        """The JSON as the program wrote it."""
        return self._json

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fields) and self._json == other._json

    def __repr__(self) -> str:
        import reprlib

        fields = (f"{key}={reprlib.repr(value)}" for key, value in self._json.items())
        return f"{type(self).__name__}({', '.join(fields)})"


_nested_types: dict[type, dict[str, type[Fields] | None]] = {}


def nested_types(owner: type) -> dict[str, type[Fields] | None]:
    """For each field, the class that its annotation names. Python 3.8 cannot evaluate those."""
    if owner not in _nested_types:
        declaring = next(base for base in owner.__mro__ if Fields in base.__bases__)
        names = vars(sys.modules[declaring.__module__])
        _nested_types[owner] = {
            field: names.get(annotation.split(" | ")[0].rpartition("[")[2].rstrip("]"))
            for field, annotation in declaring.__annotations__.items()
        }
    return _nested_types[owner]


def convert(value: Any, nested: type[Fields] | None) -> Any:
    if nested is None or value is None:
        return value
    return [nested(item) for item in value] if isinstance(value, list) else nested(value)
