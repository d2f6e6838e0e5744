"""Helps the functions read objects in their JSON form, in which any field may be absent."""

from collections.abc import Callable
from typing import Any

Functions = list[Callable[..., Any]]


def dig(value: Any, *keys: str, default: Any = "") -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return default if value is None else value
