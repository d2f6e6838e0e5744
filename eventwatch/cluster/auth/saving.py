"""Saves refreshed OIDC tokens in the kubeconfig that they came from, under the lock file that kubectl uses.

Many providers accept a refresh token once. Unless the next one is saved, kubectl is signed out.
"""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

import yaml

from eventwatch.model.errors import UserError

_LOCK_SECONDS = 10
_LOCK_POLL = 0.1


@contextlib.asynccontextmanager
async def locked(path: Path) -> AsyncIterator[None]:
    lock = path.with_name(f"{path.name}.lock")
    for _ in range(round(_LOCK_SECONDS / _LOCK_POLL)):
        try:
            lock.touch(exist_ok=False)
            break
        except FileExistsError:
            await asyncio.sleep(_LOCK_POLL)
        except OSError as error:
            raise _unwritable(path, error) from None
    else:
        raise UserError(f"its oidc id-token has expired, and {lock} exists; remove it if no kubectl is running")
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)


async def save_tokens(path: Path, user: str, refresh: Callable[[], Awaitable[dict[str, str]]]) -> None:
    """Calls `refresh` only once it is sure of a place for the result."""
    try:
        # Written in place, so that the file keeps its owner, its mode and the links to it.
        with path.open("r+b") as file:
            # Nodes, unlike loaded values, are written back with the types and quotes that they had.
            document = yaml.compose(file, yaml.SafeLoader)
            config = _provider_config(document, user)
            if document is None or config is None:
                raise UserError(f"cannot save new oidc tokens in {path}, which uses YAML merge keys; run kubectl once")
            for key, token in (await refresh()).items():
                name = next((name for name, _ in config.value if name.value == key), _text(key))
                config.value = [pair for pair in config.value if pair[0] is not name] + [(name, _text(token))]
            text = yaml.serialize(document, width=sys.maxsize, allow_unicode=True)
            file.seek(0)
            file.write(text.encode())
            file.truncate()
    except OSError as error:
        raise _unwritable(path, error) from None


def _unwritable(path: Path, error: OSError) -> UserError:
    return UserError(
        f"its oidc id-token has expired, and a new one cannot be saved in {path}: {error.strerror}. "
        "Make the file and its folder writable, or use an exec plugin or a service account's token"
    )


def _text(value: str) -> yaml.ScalarNode:
    return yaml.ScalarNode("tag:yaml.org,2002:str", value, style='"')


def _child(node: yaml.Node | None, key: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((value for name, value in reversed(pairs) if name.value == key), None)


def _provider_config(document: yaml.Node | None, user: str) -> yaml.Node | None:
    for entry in users.value if (users := _child(document, "users")) else ():
        if (name := _child(entry, "name")) and name.value == user:
            return _child(_child(_child(entry, "user"), "auth-provider"), "config")
    return None
