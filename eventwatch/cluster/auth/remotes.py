"""Credentials for another cluster from the object that describes it and the Secret that this names."""

import base64
from urllib.parse import urlsplit

import msgspec

from eventwatch.cluster.api.client import Client, Failure, Refused, segment
from eventwatch.cluster.auth.login import Credentials, Login, configure
from eventwatch.model.errors import UserError
from eventwatch.model.objects import Access, Json


class _Secret(msgspec.Struct):
    data: dict[str, str] | None = None


def discovered(local: Client, access: Access) -> Credentials:
    async def load() -> Login:
        if not _is_https(access.url):
            raise UserError("its URL is not of the form https://HOST, and a token is sent only over TLS")
        cluster: Json = {"server": access.url, "insecure-skip-tls-verify": access.insecure}
        if access.ca_bundle and not access.insecure:
            cluster["certificate-authority-data"] = access.ca_bundle
        return await configure(cluster, {"token": await _token(local, access)})

    return load


def _is_https(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return url.startswith("https://") and bool(parts.hostname) and "@" not in parts.netloc and parts.port != 0
    except ValueError:
        return False


async def _token(local: Client, access: Access) -> str:
    if not (access.secret_namespace and access.secret_name):
        raise UserError("it names no Secret with a token")
    secret = f"Secret {access.secret_namespace}/{access.secret_name}"
    path = f"/api/v1/namespaces/{segment(access.secret_namespace)}/secrets/{segment(access.secret_name)}"
    try:
        data = msgspec.json.decode(await local.call("GET", path), type=_Secret).data or {}
    except Failure as failure:
        if isinstance(failure, Refused) and failure.status == 403:
            raise UserError(
                f"eventwatch may not get secrets in namespace {access.secret_namespace}, for {secret}"
            ) from None
        raise UserError(f"cannot read {secret}: {failure}") from None
    if not (token := base64.b64decode(data.get(access.token_key, "")).decode(errors="replace").strip()):
        raise UserError(f"{secret} has no {access.token_key}")
    return token
