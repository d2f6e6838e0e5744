"""Runs a kubeconfig's exec plugin. The library would leave one that hangs running, and start another beside it."""

import asyncio
import base64
import contextlib
import os
import signal
import sys
from pathlib import Path
from subprocess import DEVNULL, PIPE

import msgspec

from eventwatch.model.errors import UserError
from eventwatch.model.objects import Json
from eventwatch.model.times import parse_time

_CLUSTER_INFO = (
    "server",
    "tls-server-name",
    "insecure-skip-tls-verify",
    "certificate-authority-data",
    "proxy-url",
    "disable-compression",
)


class _Variable(msgspec.Struct):
    name: str
    value: str


class _Plugin(msgspec.Struct, rename="camel"):
    api_version: str
    command: str
    args: list[str] | None = None
    env: list[_Variable] | None = None
    install_hint: str | None = None
    interactive_mode: str | None = None
    provide_cluster_info: bool | None = None


class _Credential(msgspec.Struct, rename="camel"):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: str | None = None


class _Answer(msgspec.Struct):
    status: _Credential


async def run_plugin(entry: object, cluster: Json) -> tuple[Json, float | None]:
    """The fields of a kubeconfig's user that the plugin's answer stands for, and when they expire."""
    try:
        plugin = msgspec.convert(entry, _Plugin)
    except msgspec.ValidationError as error:
        raise UserError(f"its exec plugin is described wrongly: {str(error).replace('`', '')}") from None
    try:
        credential = msgspec.json.decode(await _output(plugin, cluster), type=_Answer).status
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise UserError(f"exec plugin {plugin.command} did not print an ExecCredential") from None
    user = {
        "token": credential.token,
        "client-certificate-data": base64.b64encode(credential.client_certificate_data.encode()).decode(),
        "client-key-data": base64.b64encode(credential.client_key_data.encode()).decode(),
    }
    if not (credential.token or credential.client_certificate_data):
        raise UserError(f"exec plugin {plugin.command} gave neither a token nor a certificate")
    return {key: value for key, value in user.items() if value}, parse_time(credential.expiration_timestamp)


def _cluster_info(cluster: Json) -> Json:
    """As client-go gives it: the CA as data, never as a path."""
    info = {key: cluster[key] for key in _CLUSTER_INFO if key in cluster}
    if (path := cluster.get("certificate-authority")) and "certificate-authority-data" not in info:
        try:
            info["certificate-authority-data"] = base64.b64encode(Path(path).read_bytes()).decode()
        except OSError as error:
            raise UserError(f"cannot read its certificate-authority {path}: {error.strerror}") from None
    extensions = {each.get("name"): each.get("extension") for each in cluster.get("extensions", ())}
    return info | {"config": extensions.get("client.authentication.k8s.io/exec")}


async def _output(plugin: _Plugin, cluster: Json) -> bytes:
    interactive = plugin.interactive_mode != "Never" and os.isatty(0) and os.isatty(2)
    spec: Json = {"interactive": interactive}
    if plugin.provide_cluster_info:
        spec["cluster"] = _cluster_info(cluster)
    request = msgspec.json.encode({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec})
    variables = {variable.name: variable.value for variable in plugin.env or ()}
    try:
        process = await asyncio.create_subprocess_exec(
            plugin.command,
            *plugin.args or (),
            env=os.environ | variables | {"KUBERNETES_EXEC_INFO": request.decode()},
            stdin=None if interactive else DEVNULL,
            stdout=PIPE,
            stderr=None if interactive else PIPE,
            # In a session of its own, its children can be killed with it. A plugin that prompts needs the terminal's.
            start_new_session=not interactive,
        )
    except OSError as error:
        hint = plugin.install_hint or ""
        raise UserError(f"cannot run exec plugin {plugin.command}: {error.strerror}. {hint}".strip()) from None
    try:
        output, complaint = await process.communicate()
    except asyncio.CancelledError:
        with contextlib.suppress(ProcessLookupError):
            if sys.platform == "win32" or interactive:
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)
        raise
    if process.returncode:
        said = " ".join((complaint or b"").decode(errors="replace").split())
        raise UserError(f"exec plugin {plugin.command} ended with code {process.returncode}: {said}".rstrip(": "))
    return output
