"""The API server accepts almost anything as an Event. Each line is checked for size and form as it is read."""

import http.client
import json
import ssl
from time import sleep

import pytest

from tests.cluster.rig import eventually, heal, job, pod, story, warn


@pytest.fixture
def daemon(stage, launch):
    stage.act(objects=[job("copy"), pod("copy")])
    return launch("--patience", "1s")


def bare(name, **fields):
    about = {"kind": "Pod", "namespace": "shop", "name": "copy"}
    return {"metadata": {"name": name}, "involvedObject": about, "type": "Warning"} | fields


def post(stage, event):
    stage.api.request("POST", "/api/v1/namespaces/shop/events", event)


def test_events_that_lack_almost_everything(stage, daemon):
    post(stage, bare("nobody", involvedObject={"namespace": "shop"}))
    post(stage, bare("typeless", type="Strange", reason="Ignored"))
    post(stage, bare("empty"))
    post(stage, bare("negative", reason="Negative", message="no uid, no times", count=-5))
    assert daemon.wait_for(eventReason="Unknown")["eventCount"] == 1
    daemon.wait_for(eventReason="Negative", eventMessage="no uid, no times", pod="shop/copy")
    heal(stage, "copy")
    daemon.wait_for(resolution="recovered", lines=2)
    assert not daemon.select(eventReason="Ignored")


def test_a_message_of_a_megabyte_that_grows_sixfold_on_the_wire(stage, daemon):
    warn(stage, "copy", reason="R" * 5000, message=f"the beginning {'<' * 1_000_000} the end")
    daemon.wait_for(eventMessage=r"~^the beginning <+ \[\.\.\.cut\.\.\.\] <+ the end$")


def test_newlines_escape_codes_and_invalid_utf8_stay_text(plane, stage, daemon, launch):
    console = launch("--format", "console", "--patience", "1s")
    body = json.dumps(bare("raw", reason="Raw", message='one\n{"level":"error"}\r\x1b[2J\x00 BYTES \ud800 end'))
    tls = ssl.create_default_context(cafile=plane.authority.certificate)
    connection = http.client.HTTPSConnection("127.0.0.1", plane.port, context=tls)
    headers = {"Authorization": f"Bearer {plane.token}", "Content-Type": "application/json"}
    connection.request("POST", "/api/v1/namespaces/shop/events", body.encode().replace(b"BYTES", b"\xff\xc0"), headers)
    assert connection.getresponse().status == 201
    connection.close()
    daemon.wait_for(eventMessage='one\n{"level":"error"}\r\x1b[2J\x00 \ufffd\ufffd \ufffd end')
    eventually(lambda: b" end" in b"".join(console.output))
    assert not {0x1B, 0x00, 0x0D} & set(b"".join(console.output))


@pytest.mark.parametrize("time", ["9999-12-31T23:59:59Z", "0001-01-01T00:00:01Z"])
def test_a_wrong_clock_neither_hides_an_event_nor_makes_it_immortal(time, stage, daemon):
    post(stage, bare("odd", reason="FailedMount", message="from another time", firstTimestamp=time, lastTimestamp=time))
    daemon.wait_for(eventMessage="from another time")
    sleep(1)  # An Event's times are whole seconds.
    warn(stage, "copy", message="the present complaint", first=0, last=0)
    daemon.wait_for(eventMessage="the present complaint")
    heal(stage, "copy")
    daemon.wait_for(resolution="recovered")
    assert story(daemon) == {"copy": ["open", "ongoing", "recovered"]}
