"""Connects to the existing cluster that `--context` names, with the same credentials as the daemon."""

import asyncio
from pathlib import Path

from eventwatch.cluster.auth.kubeconfig import Kubeconfig
from eventwatch.cluster.auth.login import Login
from eventwatch.demo.api import Api, ApiError
from eventwatch.model.errors import UserError

_EVERYTHING = {"spec": {"resourceAttributes": {"verb": "*", "group": "*", "resource": "*"}}}


def connect(kubeconfig: Path | None, context: str) -> Api:
    """Checks, before anything is created, that the cluster answers and that the user may create and delete objects."""
    login, authorization = asyncio.run(_load(kubeconfig, context))
    # The demo's client does not support these. Ignoring one could mean acting as the wrong user or on the wrong server.
    for field, given in (
        ("as", login.impersonation),
        ("proxy-url", login.proxy),
        ("tls-server-name", login.tls_server_name),
    ):
        if given:
            raise UserError(f"context {context} sets `{field}`, which the demo cannot use; name one without it")
    try:
        api = Api(str(login.host), login.tls(), authorization, proxies=True)
        review = api.request("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", _EVERYTHING)
    except (ApiError, OSError, ValueError) as error:
        raise UserError(f"cannot use context {context}: {error}") from None
    if not isinstance(review, dict) or not review.get("status", {}).get("allowed"):
        raise UserError(f"the demo creates a Node, volumes and CRDs, so context {context} needs cluster-admin rights")
    return api


async def _load(kubeconfig: Path | None, context: str) -> tuple[Login, str]:
    credentials = Kubeconfig(str(kubeconfig) if kubeconfig else None).credentials(context)
    login = await credentials()
    return login, await login.authorization()
