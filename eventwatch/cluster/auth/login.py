"""Turns a kubeconfig's cluster and user into a client's settings, as kubectl would where the library differs."""

import ssl
from collections.abc import Awaitable, Callable
from pathlib import Path
from urllib.parse import quote

import msgspec
from yarl import URL

from eventwatch.cluster.auth.library import Configuration, config
from eventwatch.cluster.auth.oidc import provider_of
from eventwatch.cluster.auth.plugin import run_plugin
from eventwatch.cluster.auth.proxies import proxy_for
from eventwatch.cluster.auth.session import trusting
from eventwatch.model.errors import UserError
from eventwatch.model.objects import Json

_STATIC = {"token", "tokenFile", "username", "client-certificate", "client-certificate-data"}


class Login(Configuration):
    def __init__(self) -> None:
        super().__init__()
        self.impersonation: list[tuple[str, str]] = []
        """Headers, whose names may repeat."""
        self.expires: float | None = None
        """When the exec plugin has to be run again."""

    def tls(self) -> ssl.SSLContext:
        context = trusting(cafile=self.ssl_ca_cert)
        if not self.verify_ssl:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        if self.cert_file:
            context.load_cert_chain(self.cert_file, self.key_file)
        return context

    def chosen_proxy(self) -> URL | None:
        """`proxy` is only what the kubeconfig says; this takes the variables into account."""
        try:
            return proxy_for(URL(str(self.host)), self.proxy)
        except ValueError:
            raise UserError("the server's address is not of the form https://HOST:PORT") from None

    async def get_api_key_with_prefix(self, identifier: str, alias: str | None = None) -> str:
        """Asked for each request, since the library reads a pod's token again every minute."""
        token = str(await super().get_api_key_with_prefix(identifier, alias) or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise config.ConfigException("its token holds characters that no token has.")
        return token

    async def authorization(self) -> str:
        return await self.get_api_key_with_prefix("BearerToken")


Credentials = Callable[[], Awaitable[Login]]
"""Loads them afresh each time that it is called. Raises a UserError that says why it cannot."""


class _Impersonation(msgspec.Struct, rename="kebab"):
    user: str = msgspec.field(default="", name="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}


async def of_pod() -> Login:
    login = Login()
    try:
        config.load_incluster_config(login)
        await login.authorization()
    except (config.ConfigException, OSError, UnicodeError) as error:
        raise UserError(f"cannot use the pod's service account: {error} Is its token mounted?") from None
    return login


async def configure(cluster: Json, user: Json) -> Login:
    login, user = Login(), dict(user)
    login.impersonation = _impersonation(user)
    _settle_auth_provider(user)
    if (plugin := user.pop("exec", None)) is not None and not _STATIC & user.keys():
        answer, login.expires = await run_plugin(plugin, cluster)
        user |= answer
    document = {
        "current-context": "only",
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": cluster}],
        "users": [{"name": "only", "user": user}],
    }
    try:
        if "tokenFile" in user and Path(user["tokenFile"]).is_file():  # noqa: ASYNC240
            user.pop("token", None)  # The file is what gets renewed.
        await config.load_kube_config_from_dict(document, client_configuration=login)
        await login.authorization()
    except Exception as error:  # The library lets through whatever a malformed entry causes.
        raise UserError(f"cannot load its credentials: {error}") from None
    return login


def _settle_auth_provider(user: Json) -> None:
    """Leaves the library only the `gcp` provider, for which it runs gcloud."""
    entry = user.get("auth-provider")
    name = entry.get("name") if isinstance(entry, dict) else entry
    if name == "gcp" or entry is None:
        return
    if provider := provider_of(user):
        if not provider.id_token:
            raise UserError("its oidc provider gave no id_token; sign in again, with the scope openid")
        user["token"] = provider.id_token
    elif not (_STATIC | {"exec"}) & user.keys():
        raise UserError(f"its auth-provider {name} is not supported: use an exec plugin, such as kubelogin for azure")
    del user["auth-provider"]


def _impersonation(user: Json) -> list[tuple[str, str]]:
    try:
        wish = msgspec.convert(user, _Impersonation)
    except msgspec.ValidationError as error:
        raise UserError(f"its impersonation is described wrongly: {str(error).replace('`', '')}") from None
    fields = {"User": [wish.user], "Uid": [wish.as_uid], "Group": wish.as_groups}
    fields |= {f"Extra-{quote(key, safe='', errors='replace')}": values for key, values in wish.as_user_extra.items()}
    headers = [(f"Impersonate-{name}", value) for name, values in fields.items() for value in values if value]
    if headers and not wish.user:
        raise UserError("its user has as-uid, as-groups or as-user-extra without as")
    if not all(value.isprintable() for _, value in headers):
        raise UserError("a name that it impersonates holds a control character")
    return headers
