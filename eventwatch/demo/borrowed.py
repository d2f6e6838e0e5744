"""Reaches the cluster that `--context` names, with the credentials that the daemon will find there too."""

import asyncio
import ssl
from pathlib import Path

from eventwatch.cluster.auth.kubeconfig import Kubeconfig
from eventwatch.cluster.auth.login import Login
from eventwatch.demo.api import Api, ApiError
from eventwatch.model.errors import UserError

_EVERYTHING = {"spec": {"resourceAttributes": {"verb": "*", "group": "*", "resource": "*"}}}


def connect(kubeconfig: Path | None, context: str) -> Api:
    """Makes sure, before anything is created, that the cluster answers and that all can be removed again."""
    found, authorization = asyncio.run(_load(kubeconfig, context))
    # The staging client has none of these, and must not act as another user or on another server for lack of them.
    for field, given in (
        ("as", found.impersonation),
        ("proxy-url", found.proxy),
        ("tls-server-name", found.tls_server_name),
    ):
        if given:
            raise UserError(f"context {context} sets `{field}`, which the demo cannot use; name one without it")
    try:
        api = Api(str(found.host), _tls(found), authorization, proxies=True)
        review = api.request("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", _EVERYTHING)
    except (ApiError, OSError, ValueError) as error:
        raise UserError(f"cannot use context {context}: {error}") from None
    if not isinstance(review, dict) or not review.get("status", {}).get("allowed"):
        raise UserError(f"the demo creates a Node, volumes and CRDs, so context {context} needs cluster-admin rights")
    return api


async def _load(kubeconfig: Path | None, context: str) -> tuple[Login, str]:
    credentials = Kubeconfig(str(kubeconfig) if kubeconfig else None).credentials(context)
    found = await credentials()
    return found, await found.authorization()


def _tls(found: Login) -> ssl.SSLContext:
    tls = ssl.create_default_context(cafile=found.ssl_ca_cert)
    # Python 3.13's strict checks refuse the CAs of older clusters, which kubectl accepts.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if not found.verify_ssl:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    if found.cert_file:
        tls.load_cert_chain(found.cert_file, found.key_file)
    return tls
