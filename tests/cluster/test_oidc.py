"""A user of the `oidc` auth provider, on an API server that trusts the provider, and beside kubectl."""

import asyncio
import base64
import errno
import json
import os
from pathlib import Path

import pytest
import yaml

from eventwatch.cluster.api.client import NoCredentials
from eventwatch.cluster.auth import saving
from eventwatch.demo.certificates import Authority
from eventwatch.demo.controlplane import ControlPlane
from tests.cluster.intermediaries import IdentityProvider
from tests.cluster.rig import eventually
from tests.cluster.test_identity import kubectl_whoami, whoami
from tests.support.daemon import eventwatch

pytestmark = pytest.mark.xdist_group("oidc")


@pytest.fixture(scope="module")
def federation(tmp_path_factory):
    authority = Authority(tmp_path_factory.mktemp("idp"))
    with IdentityProvider(authority.issue("idp")) as idp:
        idp.ca = authority.certificate
        flags = {"issuer-url": idp.url, "client-id": "cli", "ca-file": idp.ca, "username-prefix": "-"}
        with ControlPlane(api_server_flags=[f"--oidc-{name}={value}" for name, value in flags.items()]) as idp.plane:
            eventually(lambda: idp.plane.client(idp.id_token(60)).answers("/api"))
            yield idp


@pytest.fixture
def idp(federation):
    federation.reset()
    return federation


@pytest.fixture
def sign_in(idp, tmp_path):
    """Writes a kubeconfig whose ID token has expired. A field that is None is left out."""

    def write(fields=None, **user):
        config = {
            "client-id": "cli",
            "client-secret": "hunter2",
            "id-token": idp.id_token(-60),
            "refresh-token": idp.refresh_token,
            "idp-issuer-url": idp.url,
            "idp-certificate-authority-data": base64.b64encode(idp.ca.read_bytes()).decode(),
        } | (fields or {})
        provider = {"name": "oidc", "config": {key: value for key, value in config.items() if value is not None}}
        return idp.plane.write_kubeconfig(tmp_path / "config", user={"auth-provider": provider} | user)

    return write


def saved(path):
    return yaml.safe_load(path.read_bytes())["users"][0]["user"]["auth-provider"]["config"]


@pytest.mark.parametrize("seconds", [3600, 120])
async def test_a_valid_id_token_is_used_as_it_is(seconds, idp, sign_in):
    path = sign_in({"id-token": idp.id_token(seconds)})
    before = path.read_bytes()
    assert await whoami(path) == kubectl_whoami(idp.plane, path)
    assert (idp.posts, path.read_bytes()) == ([], before)


async def test_a_token_wins_over_the_provider(idp, sign_in):
    path = sign_in(token=idp.plane.token)
    assert await whoami(path) == kubectl_whoami(idp.plane, path)
    assert idp.posts == []


async def test_eventwatch_and_kubectl_take_turns_with_a_rotating_token(idp, sign_in):
    path, idp.lifetime = sign_in(), 9  # So short that each of them refreshes it each time.
    for _ in range(2):
        assert (await whoami(path))["username"] == kubectl_whoami(idp.plane, path)["username"] == "ada"
    assert len({post["refresh_token"] for post in idp.posts}) == len(idp.posts) >= 4
    assert saved(path)["refresh-token"] == idp.refresh_token


@pytest.mark.parametrize("form", ["json", "yaml", "utf-16"])
async def test_saving_changes_only_the_tokens(form, idp, sign_in, tmp_path):
    path = sign_in({"id-token": None})
    before = json.loads(path.read_text()) | {
        "extensions": [{"name": "café", "extension": {"at": "2026-01-02", "n": 7}}]
    }
    text = json.dumps(before) if form == "json" else yaml.safe_dump(before)
    path.write_text(text, "utf-16" if form == "utf-16" else "utf-8")
    (tmp_path / "link").symlink_to(path)
    assert (await whoami(tmp_path / "link"))["username"] == "ada"
    tokens = {"id-token": saved(path)["id-token"], "refresh-token": idp.refresh_token}
    before["users"][0]["user"]["auth-provider"]["config"] |= tokens
    assert (json.loads if form == "json" else yaml.safe_load)(path.read_bytes()) == before
    assert (path.stat().st_mode & 0o777, (tmp_path / "link").is_symlink()) == (0o600, True)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["config", "link"]


async def test_tokens_are_saved_in_the_file_that_has_the_user(idp, sign_in, tmp_path):
    path, first = sign_in(), tmp_path / "first"
    first.write_text(rest := json.dumps(json.loads(path.read_text()) | {"users": []}))
    assert (await whoami(f"{first}{os.pathsep}{path}"))["username"] == "ada"
    assert (saved(path)["refresh-token"], first.read_text()) == (idp.refresh_token, rest)


async def test_clients_that_share_a_user_refresh_once(idp, sign_in):
    path = sign_in()
    assert [user["username"] for user in await asyncio.gather(whoami(path), whoami(path))] == ["ada", "ada"]
    assert len(idp.posts) == 1


async def test_a_provider_may_keep_its_token_and_want_the_secret_in_the_form(idp, sign_in):
    idp.rotates, idp.secret_in_form = False, True
    path = sign_in({"idp-certificate-authority-data": None, "idp-certificate-authority": str(idp.ca)})
    assert (await whoami(path))["username"] == "ada"
    assert saved(path)["refresh-token"] == idp.refresh_token


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"idp-certificate-authority-data": None}, "CERTIFICATE_VERIFY_FAILED"),
        ({"idp-certificate-authority-data": "bm8="}, "cannot use its idp-certificate-authority"),
        ({"idp-issuer-url": "http://127.0.0.1"}, "only over TLS"),
        ({"refresh-token": None}, "no refresh-token"),
        ({"id-token": "opaque"}, "not a JWT"),
        ({"client-id": ["cli"]}, "described wrongly"),
    ],
)
async def test_no_secret_is_sent_on_a_mistake(fields, message, idp, sign_in):
    path = sign_in(fields)
    before = path.read_bytes()
    with pytest.raises(NoCredentials, match=message):
        await whoami(path)
    assert (idp.posts, path.read_bytes(), list(path.parent.iterdir())) == ([], before, [path])


async def test_no_secret_goes_to_a_token_endpoint_without_tls(idp, sign_in):
    idp.token_endpoint = f"http://127.0.0.1:{idp.port}/token"
    with pytest.raises(NoCredentials, match="token endpoint is not of the form https"):
        await whoami(sign_in())


async def test_no_token_is_spent_that_could_not_be_saved(idp, sign_in, monkeypatch):
    path = sign_in()

    def read_only(file, mode="r", *, real=Path.open, **options):  # A file's mode would not stop root.
        if file == path and "+" in mode:
            raise OSError(errno.EROFS, "Read-only file system")
        return real(file, mode, **options)

    monkeypatch.setattr(Path, "open", read_only)
    with pytest.raises(NoCredentials, match=r"cannot be saved in .*: Read-only file system"):
        await whoami(path)
    monkeypatch.setattr(saving, "_LOCK_SECONDS", 0.2)
    (lock := path.with_name("config.lock")).touch()
    with pytest.raises(NoCredentials, match=r"config\.lock exists"):
        await whoami(path)
    assert (idp.posts, lock.exists()) == ([], True)


def test_a_spent_refresh_token_is_a_plain_message(sign_in):
    ended = eventwatch("explain", "--kubeconfig", sign_in({"refresh-token": "spent-secret"}))
    assert (ended.returncode, "sign in again" in ended.stderr) == (2, True), ended
    assert "invalid_grant" in ended.stderr
    assert "spent-secret" not in ended.stderr
    assert "hunter2" not in ended.stderr


async def test_another_provider_is_refused_by_name(idp, tmp_path):
    path = idp.plane.write_kubeconfig(tmp_path / "config", user={"auth-provider": {"name": "azure"}})
    with pytest.raises(NoCredentials, match="auth-provider azure is not supported: use an exec plugin"):
        await whoami(path)
