"""Finds credentials where kubectl does. The library merges several files differently, so they are merged here."""

import os
from pathlib import Path
from typing import Any

import msgspec
import yaml

from eventwatch.cluster.auth import oidc
from eventwatch.cluster.auth.login import Credentials, Login, configure, of_pod
from eventwatch.cluster.auth.saving import locked, save_tokens
from eventwatch.model.errors import UserError
from eventwatch.model.objects import Json

_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_PATHS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_MAX_BYTES = 16 << 20


class _Entry(msgspec.Struct):
    name: str
    cluster: Json | None = None
    context: dict[str, Any] | None = None
    user: Json | None = None


class _File(msgspec.Struct, rename="kebab"):
    current_context: str | None = None
    clusters: list[_Entry] | None = None
    contexts: list[_Entry] | None = None
    users: list[_Entry] | None = None


def _read(path: Path) -> _File:
    try:
        with path.open("rb") as file:
            source = file.read(_MAX_BYTES + 1)
        if len(source) > _MAX_BYTES:
            raise UserError(f"kubeconfig {path} is larger than {_MAX_BYTES >> 20} MiB")
        return msgspec.convert(yaml.safe_load(source) or {}, _File)
    except OSError as error:
        raise UserError(f"cannot read kubeconfig {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        # Not str(error): it quotes the line, which may hold a token.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"kubeconfig {path} is not valid YAML: line {line}: {error.problem}") from None
    except (yaml.YAMLError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise UserError(f"{path} is not a kubeconfig: {str(error).splitlines()[0].replace('`', '')}") from None


def _anchored(entry: Json, folder: Path) -> Json:
    """Paths are relative to the file that names them."""
    entry = {key: value for key, value in entry.items() if value not in (None, "")}
    entry |= {key: str(folder / str(entry[key])) for key in _PATHS if key in entry}
    if isinstance(plugin := entry.get("exec"), dict) and os.sep in str(plugin.get("command")):
        entry["exec"] = plugin | {"command": str(folder / plugin["command"])}
    return entry


class Kubeconfig:
    """`given` is the flag. Without it, $KUBECONFIG or ~/.kube/config is read, and a missing file is passed over."""

    def __init__(self, given: str | None) -> None:
        self._given = given
        listed = given or os.environ.get("KUBECONFIG") or "~/.kube/config"
        paths = [Path(name).expanduser() for name in listed.split(os.pathsep) if name]
        self.paths = paths if given else [path for path in paths if os.path.exists(path)]  # noqa: PTH110
        self.where = listed
        self.current = ""
        self._entries: dict[str, dict[str, Json]] = {"cluster": {}, "context": {}, "user": {}}
        self._user_files: dict[str, Path] = {}
        for path in self.paths:
            file = _read(path)
            self.current = self.current or file.current_context or ""
            for part, entries in (("cluster", file.clusters), ("context", file.contexts), ("user", file.users)):
                for entry in entries or ():
                    body = _anchored(getattr(entry, part) or {}, path.absolute().parent)
                    self._entries[part].setdefault(entry.name, body)
            for entry in file.users or ():
                self._user_files.setdefault(entry.name, path)

    def _in_pod(self, context: str | None) -> bool:
        return not (context or self.current) and "KUBERNETES_SERVICE_HOST" in os.environ

    def _entry(self, part: str, name: object) -> Json:
        if (entry := self._entries[part].get(str(name))) is None:
            there = ", ".join(self._entries[part]) or "none"
            raise UserError(f"kubeconfig {self.where} has no {part} named {name}; it has: {there}")
        return entry

    def _context(self, context: str | None) -> Json:
        if not self.paths:
            raise UserError(
                f"no kubeconfig at {self.where}, and this is not a pod: give --kubeconfig or set KUBECONFIG"
            )
        if not (context or self.current):
            raise UserError(f"kubeconfig {self.where} has no current-context: give --context")
        return self._entry("context", context or self.current)

    def _resolve(self, context: str | None) -> tuple[Json, Json]:
        chosen = self._context(context)
        cluster = self._entry("cluster", chosen.get("cluster"))
        server = cluster.get("server")
        if not isinstance(server, str) or not server.startswith(("https://", "http://")):
            raise UserError(
                f"kubeconfig {self.where}: cluster {chosen['cluster']} has no server of the form https://HOST"
            )
        user = self._entry("user", chosen["user"]) if chosen.get("user") else {}
        if server.startswith("http://"):
            # Like kubectl, which sends no credentials in the clear. Such a server is a local proxy that adds its own.
            user = {key: value for key, value in user.items() if str(key).partition("-")[0] == "as"}
        return cluster, user

    def namespace(self, context: str | None) -> str:
        """Where kubectl would look without -n."""
        if self._in_pod(context) and (file := _ACCOUNT / "namespace").exists():
            return file.read_text().strip()
        return str(self._context(context).get("namespace") or "default")

    def credentials(self, context: str | None) -> Credentials:
        """Mistakes that show in the files are raised now."""
        if self._in_pod(context):
            return of_pod
        self._resolve(context)
        name = context or self.current

        async def reload() -> Login:
            try:
                return await Kubeconfig(self._given)._sign_in(name)
            except UserError as error:
                raise UserError(f"context {name}: {error}") from None

        return reload

    def _expired_provider(self, context: str) -> oidc.Provider | None:
        provider = oidc.provider_of(self._resolve(context)[1])
        return provider if provider and provider.expired() else None

    async def _sign_in(self, context: str) -> Login:
        if not self._expired_provider(context):
            return await configure(*self._resolve(context))
        user = str(self._context(context)["user"])
        async with locked(self._user_files[user]):
            # Read again: whoever held the lock may have spent this refresh token and saved the next.
            if provider := Kubeconfig(self._given)._expired_provider(context):
                await save_tokens(self._user_files[user], user, lambda: oidc.refresh(provider))
        return await configure(*Kubeconfig(self._given)._resolve(context))
