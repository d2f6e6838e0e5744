"""Credentials are found as kubectl finds them, and loaded again when the server turns them down."""

import base64
import json
import os
import socket
from pathlib import Path

import pytest

from eventwatch.cluster.api.client import Client
from eventwatch.cluster.api.timing import Timing
from eventwatch.cluster.auth.kubeconfig import Kubeconfig
from eventwatch.model.errors import UserError
from tests.cluster.rig import READER, eventually, stick, story
from tests.support.accounts import Account, administrator
from tests.support.daemon import eventwatch
from tests.support.leftovers import descendants, survivors

VERSION = "client.authentication.k8s.io/v1"
ANSWER = f"""echo '{{"apiVersion": "{VERSION}", "kind": "ExecCredential", "status": {{"token": "'$(cat $TOKEN)'"}}}}'"""


def plugin(folder: Path, script: str, **fields: object) -> dict:
    (folder / "plugin").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "plugin").chmod(0o755)
    variables = [{"name": "TOKEN", "value": str(folder / "token")}]
    return {"exec": {"apiVersion": VERSION, "command": "./plugin", "env": variables, **fields}}


def in_pod(plane, folder: Path) -> dict:
    """Options for `launch`, with which the file `token` in `folder` is that of the pod's account."""
    (folder / "ca.crt").symlink_to(plane.authority.certificate)
    service = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(plane.port)}
    return {"kubeconfig": None, "env": service | {"MOUNTED_ACCOUNT": str(folder)}}


@pytest.mark.parametrize("source", ["file", "pod"])
def test_a_token_of_two_lines_is_a_plain_message(source, plane, launch, tmp_path):
    (tmp_path / "token").write_text("hunter2\nsecret\n")
    kubeconfig = plane.write_kubeconfig(tmp_path / "config", user={"tokenFile": "token"})
    daemon = launch(**(in_pod(plane, tmp_path) if source == "pod" else {"kubeconfig": kubeconfig}), ready=False)
    assert daemon.wait() == 2
    assert "characters that no token has" in daemon.stderr()
    assert "hunter2" not in daemon.stderr()


@pytest.mark.parametrize("source", ["file", "pod", pytest.param("plugin", marks=pytest.mark.heavy)])
def test_a_token_expires_and_is_replaced(source, plane, stage, launch, tmp_path):
    stick(stage, "stays")
    old, new = Account(stage, READER), Account(stage, READER)
    (tmp_path / "token").write_text(f"{old.token}\n")
    if source == "pod":
        where = in_pod(plane, tmp_path)
    else:
        user = {"tokenFile": "token"} if source == "file" else plugin(tmp_path, ANSWER)
        where = {"kubeconfig": plane.write_kubeconfig(tmp_path / "config", user=user)}
    daemon = launch(**where, watch=1, unreachable=Timing.unreachable)
    daemon.wait_for(ownerName="stays")

    stage.act(delete=[f"ServiceAccount/default/{old.name}"])
    daemon.wait_for(evidenceType="blind", eventReason="Unauthorized")
    stick(stage, "new")
    (tmp_path / "token").write_text(f"{new.token}\n")
    daemon.wait_for(ownerName="new")
    daemon.wait_for(evidenceType="blind", findingState="resolved")
    assert story(daemon) == {"stays": ["open"], "Unauthorized": ["open", "recovered"], "new": ["open"]}
    assert old.token not in daemon.transcript()


def test_a_token_that_was_rotated_in_time_costs_no_line(plane, stage, launch, tmp_path):
    stick(stage, "stays")
    (tmp_path / "token").write_text("expired")
    user = plugin(tmp_path, f"{ANSWER}; echo {plane.token} > $TOKEN")
    daemon = launch(kubeconfig=plane.write_kubeconfig(tmp_path / "config", user=user), forbidden=Timing.forbidden)
    daemon.wait_for(ownerName="stays")
    assert story(daemon) == {"stays": ["open"]}


def test_a_plugin_may_answer_with_a_certificate_and_talk_a_lot(plane, stage, launch, tmp_path):
    stick(stage, "stays")
    pair = administrator(stage, "plugin-user")
    status = {"clientCertificateData": pair.certificate.read_text(), "clientKeyData": pair.key.read_text()}
    (tmp_path / "token").write_text(json.dumps({"apiVersion": VERSION, "kind": "ExecCredential", "status": status}))
    script = 'seq 100000 >&2; echo "$KUBERNETES_EXEC_INFO" > $TOKEN.asked; cat $TOKEN'
    user = plugin(tmp_path, script, provideClusterInfo=True)
    launch(kubeconfig=plane.write_kubeconfig(tmp_path / "config", user=user)).wait_for(ownerName="stays")
    asked = json.loads((tmp_path / "token.asked").read_text())["spec"]
    assert (asked["interactive"], asked["cluster"]["server"]) == (False, plane.server)


async def test_a_plugin_is_given_the_ca_as_data_and_is_run_again_when_its_token_expires(plane, tmp_path):
    def answer(expires):
        status = {"token": plane.token, "expirationTimestamp": expires}
        (tmp_path / "token").write_text(json.dumps({"apiVersion": VERSION, "kind": "ExecCredential", "status": status}))

    user = plugin(tmp_path, 'echo "$KUBERNETES_EXEC_INFO" >> $TOKEN.asked; cat $TOKEN', provideClusterInfo=True)
    path = plane.write_kubeconfig(tmp_path / "config", user=user)
    config = json.loads(path.read_text())
    config["clusters"][0]["cluster"] = {
        "server": plane.server,
        "certificate-authority": str(plane.authority.certificate),
    }
    path.write_text(json.dumps(config))
    answer("2020-01-01T00:00:00Z")
    client = Client(Kubeconfig(str(path)).credentials(None), Timing())
    for _ in range(3):
        await client.call("GET", "/api")
        answer("2999-01-01T00:00:00Z")
        client._loaded_at = 0  # Skips the pause between two runs.
    await client.close()
    first, _ = map(json.loads, (tmp_path / "token.asked").read_text().splitlines())
    data = base64.b64encode(plane.authority.certificate.read_bytes()).decode()
    assert first["spec"]["cluster"] == {"server": plane.server, "certificate-authority-data": data, "config": None}


@pytest.mark.parametrize("end", ["timeout", "sigterm"])
def test_a_plugin_that_hangs_is_killed_with_its_children(end, plane, launch, tmp_path):
    kubeconfig = plane.write_kubeconfig(tmp_path / "config", user=plugin(tmp_path, "sleep 90; true"))
    daemon = launch(kubeconfig=kubeconfig, ready=False, answer=3 if end == "timeout" else 60)
    eventually(lambda: "sleep" in descendants(daemon.process.pid).values())
    started = descendants(daemon.process.pid)
    if end == "timeout":
        assert daemon.wait() == 2
        assert "did not load within 3 s" in daemon.stderr()
    else:
        assert daemon.stop() == 0
    eventually(lambda: not survivors(started), 10)


@pytest.mark.parametrize(
    ("script", "fields", "message"),
    [
        ("echo please log in >&2; exit 3", {}, "ended with code 3: please log in"),
        ("echo hello", {}, "did not print an ExecCredential"),
        ("""echo '{"status": {}}'""", {}, "neither a token nor a certificate"),
        ("", {"command": "./absent", "installHint": "Install it."}, "No such file or directory. Install it."),
        ("", {"args": "--not-a-list"}, "described wrongly"),
    ],
)
async def test_a_broken_plugin_is_named_with_its_cause(script, fields, message, plane, tmp_path):
    path = plane.write_kubeconfig(tmp_path / "config", user=plugin(tmp_path, script, **fields))
    with pytest.raises(UserError, match=message):
        await Kubeconfig(str(path)).credentials(None)()


def test_several_files_are_merged_as_kubectl_merges_them(plane, stage, launch, tmp_path):
    """The first current-context and the first entry of a name win; a path is relative to its own file."""
    stick(stage, "stays")
    whole = json.loads(plane.kubeconfig.read_text())
    (tmp_path / "users").mkdir()
    (tmp_path / "users" / "token").write_text(plane.token)
    files = {
        "empty": None,
        "unset": {"current-context": "", "clusters": whole["clusters"]},
        "contexts": {"current-context": plane.name, "contexts": whole["contexts"]},
        "users/file": {"users": [{"name": plane.name, "user": {"tokenFile": "token"}}]},
        "loser": {"current-context": "other", "users": [{"name": plane.name, "user": {"token": "wrong"}}]},
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content) if content else "")
    listed = os.pathsep.join(str(tmp_path / name) for name in ["missing", *files])
    daemon = launch(kubeconfig=None, env={"KUBECONFIG": listed})
    daemon.wait_for(ownerName="stays")
    assert daemon.diagnostics()[0]["apiServer"] == plane.server
    assert (tmp_path / "empty").read_text() == ""


def test_a_broken_kubeconfig_is_not_quoted(tmp_path):
    (tmp_path / "config").write_text("users:\n- user: {token: hunter2-secret\n")
    result = eventwatch("run", "--kubeconfig", tmp_path / "config")
    assert result.returncode == 2
    assert "not valid YAML" in result.stderr
    assert "hunter2" not in result.stderr


def test_no_token_is_sent_in_the_clear(plane, launch, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        config = json.loads(plane.kubeconfig.read_text())
        config["clusters"][0]["cluster"] = {"server": f"http://127.0.0.1:{listener.getsockname()[1]}"}
        (tmp_path / "config").write_text(json.dumps(config))
        launch(kubeconfig=tmp_path / "config", ready=False)
        listener.settimeout(60)
        with listener.accept()[0] as connection:
            request = connection.recv(65536).decode()
    assert "User-Agent: eventwatch/" in request
    assert plane.token not in request
