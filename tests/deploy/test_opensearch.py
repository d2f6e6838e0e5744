"""Every line of every scene, loaded into a real OpenSearch and searched as docs/guides/shipping.md says."""

import json
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Future

import pytest

from eventwatch.demo.api import Json
from eventwatch.demo.controlplane import ControlPlane
from tests.cluster.rig import eventually, pod, warn
from tests.deploy import manual, tools
from tests.deploy.alertmanager import http_server
from tests.deploy.opensearch import OpenSearch
from tests.deploy.performances import Performance
from tests.support import matching, scenes
from tests.support.accounts import Account
from tests.support.daemon import Daemon
from tests.support.stage import Stage

# The first test to run pays for all the scenes.
pytestmark = [pytest.mark.heavy, pytest.mark.timeout(900)]

# An owner whose name looks like a date comes first, since the first line decides a dynamic mapping.
LOOKALIKES = ["2026-12-25", "db", "db-1", "db-2"]
AWKWARD = 'MountVolume.SetUp failed: "a\\b"\n\x1b[31m\x00 größe 💾 ' + "long " * 4000


def other_lines(plane: ControlPlane) -> list[Json]:
    """What no scene prints: names that confuse an index, an awkward message, progress, blindness and stderr."""
    with Stage(plane) as stage, http_server(lambda *_: (503, b"")) as port:
        refusing = "--alertmanager", f"http://127.0.0.1:{port}"
        for name in LOOKALIKES:
            job = scenes.load("job-dedup")["acts"][0]["objects"][0]
            job["metadata"]["name"] = name
            stage.act(objects=[job, pod(name)])
            warn(stage, name, reason="Awkward", message=AWKWARD)
        with Daemon(plane.kubeconfig, "--progress") as sighted, Daemon(Account(stage).kubeconfig, *refusing) as blind:
            eventually(lambda: "Cannot send alerts" in blind.stderr())
            sighted.wait_for(eventReason="Awkward", lines=len(LOOKALIKES))
            blind.wait_for(evidenceType="blind")
            found = sorted(sighted.lines(), key=lambda line: line["ownerName"])
            return [*found, *blind.lines(), *sighted.diagnostics(), *blind.diagnostics()]


@pytest.fixture(scope="module")
def lines(plane: ControlPlane, performances: dict[str, Future[Performance]]) -> list[Json]:
    # A scene that does not hold fails in test_powers.py, and need not fail every search too.
    of_scenes = [line for each in performances.values() if not each.exception() for line in each.result().lines]
    return other_lines(plane) + of_scenes


@pytest.fixture(scope="module")
def server(lines: list[Json], plane: ControlPlane, tmp_path_factory: pytest.TempPathFactory) -> Iterator[OpenSearch]:
    with OpenSearch() as started:
        command = manual.example("shipping.md", "sh", "_index_template")
        manual.follow(command, plane, tmp_path_factory.mktemp("clone"), ELASTICSEARCH_URL=started.url)
        assert started.load("eventwatch-test", lines) == []
        # The template does not cover this index, so it must not meet the owner named like a date first.
        assert started.load("plain", lines[::-1]) == []
        yield started


def search(server: OpenSearch, question: str, **changes: object) -> Json:
    query = json.loads(manual.example("shipping.md", "json", question)) | changes
    return server.request("POST", "/eventwatch-*/_search", json.dumps(query))


def hits(answer: Json) -> list[Json]:
    return [hit["_source"] for hit in answer["hits"]["hits"]]


def in_any_order(lines: list[Json]) -> list[str]:
    assert lines
    return sorted(json.dumps(line, sort_keys=True) for line in lines)


@pytest.mark.parametrize("index", ["eventwatch-test", "plain"])
def test_every_line_arrives_unchanged(server: OpenSearch, lines: list[Json], index: str) -> None:
    if index == "plain":
        assert server.request("GET", "/plain/_mapping")["plain"]["mappings"]["properties"]["phase"]["type"] == "text"
    assert in_any_order(hits(server.request("GET", f"/{index}/_search?size=10000"))) == in_any_order(lines)


def test_without_the_template_an_owner_named_like_a_date_locks_the_others_out(
    server: OpenSearch, lines: list[Json]
) -> None:
    assert "[ownerName] of type [date]" in server.load("unlucky", lines)[0]["reason"]


def test_the_index_takes_its_types_from_the_template(server: OpenSearch) -> None:
    template = json.loads((tools.DEPLOY / "logs" / "index-template.json").read_text())["template"]["mappings"]
    mapped = server.request("GET", "/eventwatch-test/_mapping")["eventwatch-test"]["mappings"]["properties"]
    for key, rule in template["properties"].items():
        assert mapped[key]["type"] == rule["type"], key
    assert mapped["migMigration"]["type"] == "keyword"


def test_why_is_this_one_stuck(server: OpenSearch, lines: list[Json]) -> None:
    found = hits(search(server, "Why is this one stuck", size=1000))
    causes = matching.select(lines, {"ownerNamespace": "shop", "rootCause": True})
    assert in_any_order(found) == in_any_order([c for c in causes if "db" in (c["ownerName"], c.get("parentName"))])
    assert [line["ts"] for line in found] == sorted((line["ts"] for line in found), reverse=True)


def test_a_parent_is_answered_for_by_its_runs(server: OpenSearch, lines: list[Json]) -> None:
    run = next(line for line in lines if line.get("parentName") and line.get("rootCause"))
    query = manual.example("shipping.md", "json", "Why is this one stuck")
    query = query.replace('"db"', json.dumps(run["parentName"])).replace('"shop"', json.dumps(run["ownerNamespace"]))
    assert run in hits(search(server, "Why is this one stuck", size=1000, query=json.loads(query)["query"]))


def test_whom_a_cause_holds_up(server: OpenSearch, lines: list[Json]) -> None:
    cause = next(line["causeId"] for line in lines if line.get("rootCause") is False)
    found = hits(search(server, "Whom does that cause", query={"term": {"causeId": cause}}))
    assert sorted(line["logger"] for line in found) == sorted({e["logger"] for e in lines if e.get("causeId") == cause})


def test_what_is_open_now(server: OpenSearch, lines: list[Json]) -> None:
    last = {line["findingId"]: line["findingState"] for line in lines if "findingId" in line}
    assert {"open", "resolved", "failed"} <= set(last.values())
    assert {line["findingId"]: line["findingState"] for line in hits(search(server, "What is open now"))} == last


def test_one_cause_behind_many_operations(server: OpenSearch, lines: list[Json]) -> None:
    owners = defaultdict(set)
    for line in matching.select(lines, {"findingState": "~^(open|ongoing)$"}):
        owners[line["causeId"]].add(line["logger"])
    buckets = search(server, "Is one cause behind")["aggregations"]["causes"]["buckets"]
    counts = [bucket["owners"]["value"] for bucket in buckets]
    assert counts == [len(owners[bucket["key"]]) for bucket in buckets]
    assert counts == sorted(map(len, owners.values()), reverse=True)[:10]
    assert [hits(bucket["why"])[0]["causeId"] for bucket in buckets] == [bucket["key"] for bucket in buckets]


def test_who_else_says_this(server: OpenSearch, lines: list[Json]) -> None:
    found = hits(search(server, "Who else says this", size=1000))
    assert in_any_order(found) == in_any_order(matching.select(lines, {"eventMessage": "~MountVolume"}))


def test_can_the_silence_be_trusted(server: OpenSearch, lines: list[Json]) -> None:
    found = hits(search(server, "Can the silence be trusted", size=1000))
    complaints = [line for line in lines if line["level"] in ("warn", "error") and "findingState" not in line]
    assert complaints
    assert in_any_order(found) == in_any_order(matching.select(lines, {"evidenceType": "blind"}) + complaints)
