"""What a recording must not hold, and what it must keep."""

import json

import pytest

from eventwatch.recording.scrub import LogScrubber, scrub

SECRET = "hunter2-9f8e7d"
CONTAINER = {"name": "c", "env": [{"name": "ANYTHING", "value": SECRET}]}


@pytest.mark.parametrize(
    "part",
    [
        {"spec": {"containers": [CONTAINER]}},
        {"spec": {"mover": {"template": {"spec": {"initContainers": [CONTAINER]}}}}},
        {"spec": {"extraEnv": {"ANYTHING": SECRET}}},
        {"spec": {"environment": [f"ANYTHING={SECRET}"]}},
        {"args": ["--password", SECRET]},
        {"args": [f"--token={SECRET}"]},
        {"command": ["sh", "-c", f"restic -r https://me:{SECRET}@host/repo backup"]},
        {"httpGet": {"httpHeaders": [{"name": "X-Auth", "value": SECRET}]}},
        {"spec": {"adminPassword": SECRET}},
        {"parameters": {"restuserkey": SECRET}},
        {"cloudInitNoCloud": {"userData": SECRET}},
        {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": SECRET}},
        {"annotations": {"example.com/copy": json.dumps({"containers": [CONTAINER]})}},
        {"metadata": {"managedFields": [{"manager": SECRET}]}},
        {"status": {"nodeInfo": {"machineID": SECRET, "bootID": SECRET, "systemUUID": SECRET}}},
        {"message": f"login failed: password={SECRET}"},
    ],
)
def test_it_is_taken_out(part):
    assert SECRET not in json.dumps(scrub(part))


def test_names_references_and_unknown_fields_are_kept():
    kept = {
        "metadata": {"labels": {"env": "prod", "token": "a1"}},
        "tolerations": [{"key": "node.kubernetes.io/unreachable"}],
        "volumes": [{"secret": {"secretName": "restic-2"}}],
        "env": [{"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "restic-2", "key": "password"}}}],
        "args": ["--workers", "4", {"nested": None}],
        "nodeInfo": {"kubeletVersion": "v1.34.3", "operatingSystem": "linux"},
        "fieldOfALaterRelease": [1, 2.5, True],
    }
    assert scrub(kept) == kept


def test_a_structured_log_line_is_still_json_once_masked():
    record = {"secret": SECRET, "pod": {"containers": [CONTAINER]}, "error": f"token={SECRET}", "name": "restart"}
    head, _, rest = LogScrubber()(f"2026-01-01T00:00:00Z\tERROR\tfailed\t{json.dumps(record)}").rpartition("\t")
    assert SECRET not in rest
    assert (head, json.loads(rest)["name"]) == ("2026-01-01T00:00:00Z\tERROR\tfailed", "restart")


def test_a_private_key_is_hidden_over_all_its_lines_and_no_further():
    lines = list(map(LogScrubber(), ["-----BEGIN RSA PRIVATE KEY-----", SECRET, "-----END RSA PRIVATE KEY-----", "ok"]))
    assert (lines[1], lines[3]) == ("***", "ok")
