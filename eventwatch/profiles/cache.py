"""Keeps the built-in profiles' parsed YAML in the user's cache folder: parsing is a tenth of `explain`'s time."""

import contextlib
import os
from pathlib import Path
from typing import Any

import msgspec
import yaml


def parsed(name: str, source: bytes) -> Any:
    """A cache file that is stale, damaged or unwritable only costs time."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    file = folder / "eventwatch" / "profiles" / f"{name}.msgpack"
    with contextlib.suppress(OSError, ValueError, msgspec.DecodeError):
        cached_source, data = msgspec.msgpack.decode(file.read_bytes(), type=tuple[bytes, Any])
        if cached_source == source:
            return data
    data = yaml.load(source, yaml.CSafeLoader)
    if folder.is_absolute():
        with contextlib.suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            draft = file.with_suffix(f".{os.getpid()}")
            try:
                draft.write_bytes(msgspec.msgpack.encode((source, data)))
                draft.replace(file)
            finally:
                draft.unlink(missing_ok=True)
    return data
