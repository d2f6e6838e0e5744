"""With one kubeconfig, the server takes eventwatch and kubectl for the same user."""

import contextlib
import json
import ssl
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from eventwatch.cluster.api.client import Client, Unreachable
from eventwatch.cluster.api.timing import Timing
from eventwatch.cluster.auth.kubeconfig import Kubeconfig
from eventwatch.demo.certificates import write_key
from tests.cluster.rig import READER, stick, story
from tests.cluster.test_credentials import ANSWER, plugin
from tests.support.accounts import Account, embedded, rule
from tests.support.daemon import eventwatch


async def whoami(kubeconfig: Path) -> dict:
    async with contextlib.AsyncExitStack() as stack:
        client = Client(Kubeconfig(str(kubeconfig)).credentials(None), Timing())
        stack.push_async_callback(client.close)
        review = await client.call("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", body={"metadata": {}})
    return json.loads(review)["status"]["userInfo"]


def kubectl_whoami(plane, kubeconfig: Path) -> dict:
    command = [plane.kubectl, "--kubeconfig", kubeconfig, "--cache-dir", plane.folder, "auth", "whoami", "-o", "json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["status"]["userInfo"]


@pytest.mark.parametrize(
    "ways",
    [
        "certificate",
        "token tokenFile",
        "token exec",
        "tokenFile exec",
        "certificate exec",
        "token as",
        "token as as-uid as-groups as-user-extra",
    ],
)
async def test_the_same_credentials_win(ways, plane, stage, tmp_path):
    (tmp_path / "token").write_text(Account(stage).token)
    (tmp_path / "rotated").write_text(Account(stage).token)
    fields = {
        "certificate": embedded(plane.authority.issue("holder")),
        "token": {"token": plane.token},
        "tokenFile": {"tokenFile": "rotated"},
        "exec": plugin(tmp_path, ANSWER, interactiveMode="Never"),
        "as": {"as": "lecteur-é"},
        "as-uid": {"as-uid": "7"},
        "as-groups": {"as-groups": ["on-call", "storage"]},
        "as-user-extra": {"as-user-extra": {"example.com/why now": ["paged", "drill"]}},
    }
    user = {key: value for way in ways.split() for key, value in fields[way].items()}
    kubeconfig = plane.write_kubeconfig(tmp_path / "config", user=user)
    assert await whoami(kubeconfig) == kubectl_whoami(plane, kubeconfig)


def test_a_refused_impersonation_is_named_and_not_taken_for_a_missing_right_to_list(plane, stage, launch, tmp_path):
    stick(stage, "stays")
    person, reader = Account(stage), Account(stage, READER)
    kubeconfig = plane.write_kubeconfig(tmp_path / "config", user={"token": person.token, "as": reader.username})
    daemon = launch(kubeconfig=kubeconfig, ready=False)
    daemon.wait_for(evidenceType="blind", eventReason="Unauthorized", eventMessage="~cannot impersonate")
    person.grant([rule("impersonate", "serviceaccounts")])
    daemon.wait_for(ownerName="stays")
    daemon.wait_for(evidenceType="blind", findingState="resolved")
    assert story(daemon) == {"Unauthorized": ["open", "recovered"], "stays": ["open"]}


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"as": "reader", "as-groups": "on-call"}, "as-groups"),
        ({"as-groups": ["on-call"]}, "without as"),
        ({"as": "two\nlines"}, "control character"),
    ],
)
def test_a_mistake_in_impersonation_is_a_plain_message(fields, complaint, plane, tmp_path):
    kubeconfig = plane.write_kubeconfig(tmp_path / "config", user={"token": plane.token} | fields)
    ended = eventwatch("explain", "--kubeconfig", kubeconfig)
    assert (ended.returncode, complaint in ended.stderr, "Traceback" in ended.stderr) == (2, True, False), ended


def write_bare_certificates(folder: Path, host: str) -> None:
    """As older clusters have them: no key identifiers, and no key usage on the CA."""
    now, ca_key = datetime.now(UTC), write_key(folder / "ca.key")
    for name, key, extension in (
        ("ca", ca_key, x509.BasicConstraints(True, None)),
        ("server", write_key(folder / "server.key"), x509.SubjectAlternativeName([x509.DNSName(host)])),
    ):
        names = map(x509.Name.from_rfc4514_string, ("CN=ca", f"CN={name}"))
        draft = x509.CertificateBuilder(*names, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        signed = draft.add_extension(extension, critical=True).sign(ca_key, hashes.SHA256())
        (folder / f"{name}.crt").write_bytes(signed.public_bytes(serialization.Encoding.PEM))


async def test_the_certificates_of_an_older_cluster_are_accepted_on_any_python(new_plane, tmp_path, monkeypatch):
    write_bare_certificates(tmp_path, "old.example")
    plane = new_plane(crds=[], api_server_flags=[f"--tls-sni-cert-key={tmp_path}/server.crt,{tmp_path}/server.key"])
    config = json.loads(plane.kubeconfig.read_text())
    cluster = {"server": plane.server, "certificate-authority": "ca.crt", "tls-server-name": "old.example"}
    config["clusters"][0]["cluster"] = cluster
    (tmp_path / "config").write_text(json.dumps(config))

    def as_from_python_3_13(lenient=ssl.create_default_context, **options):
        context = lenient(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_from_python_3_13)
    assert await whoami(tmp_path / "config") == kubectl_whoami(plane, tmp_path / "config")


async def test_a_ca_may_be_an_intermediate(new_plane, tmp_path):
    now, issuer = datetime.now(UTC), None
    for name in ("root", "intermediate", "server"):
        key = write_key(tmp_path / f"{name}.key")
        issuer_name, issuer_key = issuer or (name, key)
        names = map(x509.Name.from_rfc4514_string, (f"CN={issuer_name}", f"CN={name}"))
        draft = x509.CertificateBuilder(*names, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        draft = draft.add_extension(x509.BasicConstraints(name != "server", None), critical=True)
        draft = draft.add_extension(x509.SubjectAlternativeName([x509.DNSName(f"{name}.example")]), critical=False)
        pem = draft.sign(issuer_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
        (tmp_path / f"{name}.crt").write_bytes(pem)
        issuer = name, key
    plane = new_plane(crds=[], api_server_flags=[f"--tls-sni-cert-key={tmp_path}/server.crt,{tmp_path}/server.key"])

    def trusting(authority: Path) -> Path:
        config = json.loads(plane.kubeconfig.read_text())
        cluster = {"server": plane.server, "certificate-authority": str(authority), "tls-server-name": "server.example"}
        config["clusters"][0]["cluster"] = cluster
        (tmp_path / "config").write_text(json.dumps(config))
        return tmp_path / "config"

    kubeconfig = trusting(tmp_path / "intermediate.crt")
    assert await whoami(kubeconfig) == kubectl_whoami(plane, kubeconfig)
    with pytest.raises(Unreachable, match="CERTIFICATE_VERIFY_FAILED"):
        await whoami(trusting(plane.authority.certificate))
