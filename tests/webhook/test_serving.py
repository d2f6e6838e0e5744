"""The webhook as a server: bad requests, a renewed certificate, mistakes in its flags, and its end."""

import gzip
import json
import socket

import pytest
from cryptography.hazmat.primitives import serialization

from eventwatch.demo.processes import poll
from eventwatch.webhook.server import MAX_BYTES
from tests.support.builders.volsync import with_spec as source
from tests.support.daemon import eventwatch
from tests.support.limits import WAIT_SECONDS
from tests.webhook.hook import Hook, review

ALLOWED = {"uid": "request-1", "allowed": True}


@pytest.fixture(scope="module")
def hook(plane):
    with Hook(plane, "--deny") as running:
        yield running
        assert running.admit(source({}))["allowed"] is False, "it must still work after all that it was sent"
        assert "Traceback" not in running.stderr()


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b'{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}',
        review(source({})).replace(b"k8s.io/v1", b"k8s.io/v2"),
        review(source({})).replace(b"request-1", b"\xff"),
        review(source({}), uid=7),
        review("text"),
        review({"spec": "DEEP"}).replace(b'"DEEP"', b"[" * 100_000 + b"]" * 100_000),
    ],
    ids=["empty", "cut", "list", "no-request", "version", "not-utf8", "uid", "object", "deep"],
)
def test_what_is_no_admission_review_is_refused_with_the_reason(hook, body):
    status, text = hook.send("POST", "/validate", body)
    assert (status, text.startswith("not an AdmissionReview")) == (400, True), text


def test_an_oversized_request_is_refused_whether_or_not_it_declares_its_length(hook):
    assert hook.send("POST", "/validate", Content_Length=str(MAX_BYTES + 1))[0] == 413
    assert hook.send("POST", "/validate", iter([b" " * (MAX_BYTES + 1)]))[0] == 413


def test_the_largest_object_that_the_api_server_takes_is_still_checked(hook):
    large = source({}) | {"padding": "x" * (3 << 20)}
    assert hook.admit(large, "UPDATE", oldObject=large | {"spec": {"paused": True}})["allowed"] is False


def test_a_body_that_never_ends_or_is_compressed_is_refused(hook):
    assert hook.send("POST", "/validate", b"{", Content_Length="100")[0] == 408
    assert hook.send("POST", "/validate", gzip.compress(review(source({}))), Content_Encoding="gzip")[0] == 400


def test_only_its_own_paths_are_served(hook):
    asked = [("GET", "/healthz"), ("GET", "/readyz"), ("GET", "/validate"), ("POST", "/mutate")]
    assert [hook.send(*each)[0] for each in asked] == [200, 200, 405, 404]


@pytest.mark.parametrize(
    "obj",
    [
        None,
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "other"}},
        source({}) | {"metadata": "db"},
        source({}) | {"kind": ["ReplicationSource"]},
        source({}) | {"metadata": {"name": "db", "deletionTimestamp": "2021-04-01T17:00:00Z"}},
    ],
    ids=["none", "no-owner", "metadata", "kind", "terminating"],
)
def test_an_object_that_it_cannot_or_need_not_check_is_allowed(hook, obj):
    assert hook.admit(obj) == ALLOWED


def test_the_stored_status_counts_and_not_the_one_that_was_sent(hook):
    peer = {"ID": "SELF", "address": "tcp://peer:22000", "introducer": False}
    itself = source({"sourcePVC": "data", "syncthing": {"peers": [peer]}})
    status = {"status": {"syncthing": {"ID": "SELF"}}}
    assert hook.admit(itself | status)["allowed"] is True
    assert "PeersInvalid" in hook.admit(itself, "UPDATE", oldObject=source({}) | status)["status"]["message"]


def served_name(hook: Hook) -> str:
    with hook.connection() as connection:
        connection.connect()
        return connection.sock.getpeercert()["subject"][0][0][1]


def test_a_renewed_certificate_is_served_once_both_of_its_files_are_there(plane, start_hook):
    hook = start_hook()
    for name in ("renewed", "renewed-again"):
        former, renewed = served_name(hook), plane.authority.issue(name)
        hook.pair.certificate.unlink()
        assert served_name(hook) == former
        # As the kubelet does it: the name stays, and leads to another file.
        hook.pair.certificate.symlink_to(renewed.certificate)
        assert served_name(hook) == former
        hook.pair.key.write_bytes(renewed.key.read_bytes())
        assert served_name(hook) == name
    assert hook.admit(source({}))["warnings"]
    assert poll(lambda: "is not the key of the certificate" in hook.stderr(), WAIT_SECONDS)


def test_sigterm_ends_it_cleanly_and_all_that_it_said_is_json(start_hook):
    hook = start_hook()
    hook.admit(source({}))
    hook.process.terminate()
    assert hook.process.wait(WAIT_SECONDS) == 0
    assert json.loads(hook.stderr().splitlines()[0])["msg"] == "Started"
    assert all(json.loads(line)["level"] != "error" for line in hook.stderr().splitlines())


def test_each_mistake_in_its_flags_is_one_plain_message(plane, tmp_path):
    pair, other = plane.authority.issue("flags"), plane.authority.issue("other")
    locked = tmp_path / "locked.key"
    locked.write_bytes(
        serialization.load_pem_private_key(pair.key.read_bytes(), None).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(b"x")
        )
    )
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = ["--listen", f"127.0.0.1:{taken.getsockname()[1]}", "--kubeconfig", plane.kubeconfig]
        for certificate, key, complaint in (
            (tmp_path / "absent", pair.key, "--tls-cert: cannot read"),
            (pair.certificate, other.key, "is not the key of the certificate"),
            (pair.key, pair.certificate, "are not a usable certificate and key"),
            (pair.certificate, locked, "is encrypted"),
            (pair.certificate, pair.key, "Address already in use"),
        ):
            result = eventwatch("webhook", *listen, "--tls-cert", certificate, "--tls-key", key)
            assert (result.returncode, complaint in result.stderr, result.stderr.count("\n")) == (2, True, 1), result
