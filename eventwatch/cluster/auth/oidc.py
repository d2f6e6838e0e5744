"""A kubeconfig's `oidc` auth provider: whether its ID token still holds, and how new tokens are got.

The library's version does not verify the provider's certificate, so it is never given such a user.
"""

import base64
import time
from urllib.parse import quote_plus

import aiohttp
import msgspec
from yarl import URL

from eventwatch.cluster.auth.proxies import proxy_for
from eventwatch.cluster.auth.session import open_session, trusting, why
from eventwatch.model.errors import UserError
from eventwatch.model.objects import Json
from eventwatch.model.text import clean, cut

_EXPIRY_MARGIN = 10


class Provider(msgspec.Struct, rename="kebab"):
    id_token: str = ""
    refresh_token: str = ""
    client_id: str = ""
    client_secret: str = ""
    idp_issuer_url: str = ""
    idp_certificate_authority: str = ""
    idp_certificate_authority_data: str = ""

    def expired(self) -> bool:
        if not self.id_token:
            return True
        try:
            _, claims, _ = self.id_token.split(".")
            expiry = msgspec.json.decode(base64.urlsafe_b64decode(claims + "=="), type=_Claims).exp
        except (ValueError, msgspec.DecodeError):
            raise UserError("its oidc id-token is not a JWT; sign in again") from None
        return expiry is not None and expiry < time.time() + _EXPIRY_MARGIN


class _Claims(msgspec.Struct):
    exp: float | None = None


class _Metadata(msgspec.Struct):
    token_endpoint: str


class _Answer(msgspec.Struct):
    id_token: str | None = None
    refresh_token: str | None = None
    error: str | None = None


def provider_of(user: Json) -> Provider | None:
    """None unless the user signs in that way. As with kubectl, a token wins over the provider."""
    entry = user.get("auth-provider")
    if not isinstance(entry, dict) or entry.get("name") != "oidc" or {"token", "tokenFile"} & user.keys():
        return None
    config = entry.get("config")
    if isinstance(config, dict):
        config = {key: value for key, value in config.items() if value is not None}
    try:
        return msgspec.convert(config, Provider)
    except msgspec.ValidationError as error:
        raise UserError(f"its oidc config is described wrongly: {str(error).replace('`', '')}") from None


async def refresh(provider: Provider) -> dict[str, str]:
    """The entries of the provider's config that have changed. The former refresh token may be spent by then."""
    if not provider.refresh_token:
        raise UserError("its oidc id-token has expired, and it has no refresh-token; sign in again")
    issuer = _https(provider.idp_issuer_url.rstrip("/"), "idp-issuer-url")
    try:
        answer = await _exchange(provider, issuer)
    except (aiohttp.ClientError, OSError) as error:
        raise UserError(f"cannot refresh its oidc id-token at {issuer.host}: {why(error)}") from None
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise UserError(f"cannot refresh its oidc id-token: {issuer.host} answers as no OIDC provider does") from None
    if not (answer.id_token or answer.refresh_token):
        reason = cut(clean(answer.error or "no id_token"), 100)
        raise UserError(f"{issuer.host} does not refresh its oidc id-token ({reason}); sign in again")
    tokens = {"id-token": answer.id_token, "refresh-token": answer.refresh_token}
    return {key: token for key, token in tokens.items() if token}


def _https(text: str, source: str) -> URL:
    try:
        url = URL(text)
    except ValueError:
        url = URL()
    if url.scheme != "https" or not url.host:
        raise UserError(f"its oidc {source} is not of the form https://HOST, and a token is sent only over TLS")
    return url.with_user(None)


def _session(provider: Provider, url: URL) -> aiohttp.ClientSession:
    try:
        data = base64.b64decode(provider.idp_certificate_authority_data).decode("ascii", "ignore")
        file = None if data else provider.idp_certificate_authority
        tls = trusting(cafile=file or None, cadata=data or None)
    except (OSError, ValueError) as error:
        raise UserError(f"cannot use its idp-certificate-authority: {error}") from None
    return open_session(tls, proxy_for(url), headers={"Accept": "application/json"})


async def _exchange(provider: Provider, issuer: URL) -> _Answer:
    # No redirect is followed, since it could lead away from TLS.
    async with (
        _session(provider, issuer) as session,
        session.get(issuer / ".well-known/openid-configuration", allow_redirects=False) as response,
    ):
        response.raise_for_status()
        endpoint = _https(msgspec.json.decode(await response.read(), type=_Metadata).token_endpoint, "token endpoint")
    grant = {"grant_type": "refresh_token", "refresh_token": provider.refresh_token}
    pair = f"{quote_plus(provider.client_id)}:{quote_plus(provider.client_secret)}"
    basic = {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}
    client = {"client_id": provider.client_id, "client_secret": provider.client_secret}
    async with _session(provider, endpoint) as session:
        # Some providers take the client's credentials only as a header, others only in the form. kubectl tries both.
        for headers, form in ((basic, grant), ({}, grant | {key: value for key, value in client.items() if value})):
            async with session.post(endpoint, data=form, headers=headers, allow_redirects=False) as response:
                body = await response.read()
            if response.status < 300 or b"invalid_grant" in body:
                break
    if response.status >= 500:
        response.raise_for_status()
    return msgspec.json.decode(body, type=_Answer)
