"""Other tests trust these helpers to fail when they should, so each is shown to do so here."""

import json
import ssl
import urllib.request
from datetime import UTC, datetime

import pytest

from eventwatch.demo.api import Api, ApiError
from eventwatch.demo.processes import poll
from tests.support import acts, matching, scenes
from tests.support.accounts import Account, rule
from tests.support.audit import Audit, server_watches
from tests.support.builders import kubernetes as k
from tests.support.daemon import parse_line
from tests.support.limits import WAIT_SECONDS

NOW = datetime(2021, 4, 1, 12, tzinfo=UTC)
LINE = {"eventReason": "FailedMount", "eventMessage": 'secret "keys"\nnot found', "eventCount": 9}
POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"namespace": "shop", "name": "copy"},
    "spec": {"nodeName": "node-1", "containers": [{"name": "c", "image": "mover"}]},
}


def lookup(key):
    return {"Pod/shop/copy": acts.merge_patch(POD, {"metadata": {"uid": "u1"}})}[key]


def open_watch(plane, port, timeout=10):
    request = urllib.request.Request(
        f"https://127.0.0.1:{port}/api/v1/namespaces/shop/events?watch=true",
        headers={"Authorization": f"Bearer {plane.token}", "User-Agent": "eventwatch/test"},
    )
    tls = ssl.create_default_context(cafile=plane.authority.certificate)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls))
    return opener.open(request, timeout=timeout)


@pytest.mark.parametrize(
    ("act", "holds"),
    [
        ({"expect": [{"eventMessage": "~keys.*found", "eventCount": 9, "pod": None}]}, True),
        ({"expect": [{"eventReason": "Failed"}]}, False),
        ({"expect": [{"pod": "~.*"}]}, False),
        ({"expect": [{"eventCount": 9, "lines": 2}]}, False),
        ({"expect": [{"eventCount": 9, "lines": 0}]}, False),
        ({"forbid": [{"any": "~keys"}]}, False),
        ({"forbid": [{"any": "~hunter2"}]}, True),
        ({"silent": True}, False),
        ({"first": {"eventCount": 9}}, True),
        ({"first": {"ownerName": "absent"}}, False),
    ],
)
def test_an_act_is_judged(act, holds):
    assert (matching.judge(act, [LINE]) == []) is holds


def test_only_the_first_line_about_its_owner_meets_first():
    lines = [{"ownerName": owner, "eventReason": reason} for owner, reason in ("ax", "by", "bz")]
    verdicts = [matching.judge({"first": {"ownerName": "b", "eventReason": reason}}, lines) for reason in "xyz"]
    assert [not problems for problems in verdicts] == [False, True, False]


def test_a_scene_fails_on_the_virtual_clock_when_a_line_comes_too_late():
    act = {"objects": [k.job(active=0)], "expect": [{"eventReason": "Stalled"}], "hold": 0}
    assert scenes.simulate({"args": ["--stall-after=10s"], "acts": [act]}).lines
    with pytest.raises(AssertionError, match="act 1: expected"):
        scenes.simulate({"args": ["--stall-after", "20s"], "acts": [act]})


def test_placeholders_and_the_short_form_of_an_event():
    entry = {"object": "Pod/shop/copy", "reason": "R", "message": "$uid(Pod/shop/copy) $ago(-60)", "first": 3}
    event = acts.build_event(entry, NOW, lookup, 1)
    assert event["message"] == "u1 2021-04-01T12:01:00Z"
    assert event["firstTimestamp"] == event["lastTimestamp"] == "2021-04-01T11:59:57Z"


@pytest.mark.parametrize(
    "raw", [b'{"a": NaN}', b'{"a": 1, "a": 2}', b'{"a": "\xff"}', b"[]", b"text", b'{"a": "' + b"x" * 8000 + b'"}']
)
def test_a_line_that_a_log_store_would_refuse_fails(raw):
    with pytest.raises(AssertionError):
        parse_line(raw, schema=False)


def test_a_line_against_the_schema_fails():
    with pytest.raises(AssertionError, match="against the line schema"):
        parse_line(json.dumps(LINE).encode())


def test_logs_travel_through_the_api_server_and_the_stage_leaves_nothing(stage):
    stage.act(objects=[POD], logs={"shop/copy": "one\ntwo\nthree\n"})
    assert stage.api.request("GET", stage.api.path(POD) + "/log", tailLines="2", limitBytes="6") == "two\nth"
    assert [(query.pod, query.container) for query in stage.kubelet.queries] == [("shop/copy", "c")]
    stage.act(terminate=["Pod/shop/copy"])
    assert "deletionTimestamp" in stage.read("Pod/shop/copy")["metadata"]
    stage.clear()
    assert stage.api.items("v1", "Pod") == stage.api.items("v1", "Node") == []
    assert not stage.api.answers("/api/v1/namespaces/shop")


def test_an_account_has_its_rights_and_no_others(stage):
    account = Account(stage, [rule("list", "pods")], namespace="shop")
    client = stage.plane.client(account.token)
    assert client.answers("/api/v1/namespaces/shop/pods")
    assert not client.answers("/api/v1/pods")
    account.revoke()
    assert not client.answers("/api/v1/namespaces/shop/pods")


def test_the_server_tells_which_watches_are_open(plane):
    audit = Audit(plane)
    with open_watch(plane, plane.port):
        assert poll(lambda: audit.open_watches(resource="events", namespace="shop"), WAIT_SECONDS)
        assert server_watches(plane)["events", "namespace"] == 1
    assert poll(lambda: not audit.open_watches(), WAIT_SECONDS)
    assert [request.verb for request in audit.requests()] == ["watch"]


def test_a_cut_relay_refuses_until_it_is_resumed(plane, new_relay):
    relay = new_relay(plane)
    client = Api(f"https://127.0.0.1:{relay.port}", ssl.create_default_context(cafile=plane.authority.certificate))
    with open_watch(plane, relay.port) as watch:
        relay.cut()
        assert watch.readline() == b""
    with pytest.raises(ApiError, match="no answer"):
        client.request("GET", "/readyz")
    relay.resume()
    assert client.answers("/readyz")


def test_a_frozen_relay_holds_back_until_it_thaws(stage, new_relay):
    relay = new_relay(stage.plane)
    with open_watch(stage.plane, relay.port, timeout=1) as impatient, open_watch(stage.plane, relay.port) as patient:
        relay.freeze()
        stage.act(objects=[POD], events=[{"object": "Pod/shop/copy", "reason": "Late", "message": "held"}])
        with pytest.raises(TimeoutError):
            impatient.readline()
        relay.resume()
        assert json.loads(patient.readline())["object"]["reason"] == "Late"
