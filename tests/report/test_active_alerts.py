"""Which alerts stand for how long, on a virtual clock; and the flags that configure them."""

import random

import pytest
from msgspec.structs import replace

from eventwatch.daemon.alerting import alert_options
from eventwatch.diagnosis.monitor import Update
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import Diagnosis, History, Operation, OperationState, Phase
from eventwatch.model.errors import UserError
from eventwatch.model.evidence import Fault, Finding, Place
from eventwatch.model.objects import LOCAL, Kind, Meta, Obj, Ref
from eventwatch.report.active_alerts import ActiveAlerts
from eventwatch.report.alerts import AlertBuilder
from eventwatch.report.reporter import Blindness

START = 1_800_000_000
JOB = Kind("batch/v1", "Job")


def ref(name):
    return Ref(LOCAL, JOB, "shop", name)


def finding(reason, cause="node", *, root=True, message="it is so"):
    place = Place(ref("object"), "uid", "object")
    evidence = Fault(reason, message)
    return Finding(id=f"{reason}-{cause}", evidence=evidence, place=place, gist=(), root_cause=root, cause_id=cause)


class Replica:
    """Times are seconds from START."""

    def __init__(self, namespaces=(), **settings):
        self.unreadable = False
        self.diagnoses = {}
        builder = AlertBuilder({}, lambda kind: kind.name.lower(), namespaces=namespaces)
        self.alerts = ActiveAlerts(builder, Settings(None, **settings), self.diagnoses.get, lambda _: self.unreadable)

    def see(self, time, *findings, name="copy", state="active", phase="Running", since=0, last=False, **fields):
        complete = fields.pop("complete", True)
        operation = Operation(ref(name), name, "job", "job", Phase(phase, "", START + since), {}, **fields)
        diagnosis = Diagnosis(
            operation=operation,
            state=OperationState(state),
            findings=list(findings),
            history=History(),
            end=START + since,
            complete=complete,
        )
        first_failure = state == "failed" and getattr(self.diagnoses.get(name), "state", "") != "failed"
        self.diagnoses[name] = diagnosis
        owner = Obj(*JOB, Meta(name, "shop", name))
        update = Update(owner, None, diagnosis, [], outcome="failed" if first_failure else None)
        self.alerts.observe(update, START + time, monitored=not last)

    def sent(self, time):
        return list(self.alerts.current(START + time).values())

    def firing(self, time):
        return [f"{a.labels['alertname']} {a.labels['reason']}" for a in self.sent(time) if not a.ends_at]

    def succeed(self, other, time):
        self.alerts.inherit([alert for alert in other.sent(time) if not alert.ends_at], START + time)


def test_there_is_one_alert_for_each_cause_and_none_for_a_symptom():
    replica = Replica()
    causes = finding("NodeNotReady"), finding("Evicted"), finding("NoClass", "class")
    replica.see(0, *causes, finding("FailedMount", root=False), finding("Waiting", "other", root=False))
    assert replica.firing(0) == ["OperationStuck NodeNotReady", "OperationStuck NoClass"]


def test_an_operation_whose_cause_is_reported_elsewhere_still_has_an_alert():
    replica = Replica()
    replica.see(0, finding("Queued", root=False))
    assert replica.firing(0) == ["OperationStuck Queued"]


def test_a_cause_keeps_its_labels_while_its_words_change():
    replica = Replica()
    replica.see(0, finding("ErrImagePull"))
    (before,) = replica.sent(0)
    replica.see(5, finding("ImagePullBackOff", message="no such \x1b[31mtag"))
    (after,) = replica.sent(5)
    assert (after.labels, after.starts_at) == (before.labels, before.starts_at)
    assert after.annotations["description"] == "Job shop/object: no such \\x1b[31mtag"


def after_restart(first, **options):
    second = Replica(**options)
    second.succeed(first, 10)
    return second


def test_an_inherited_alert_stands_while_its_finding_cannot_be_seen():
    first = Replica()
    first.see(0, finding("FailedMount"))
    second = after_restart(first)
    second.see(10, phase="Unknown", complete=False)
    assert second.firing(10) == second.firing(86400) == ["OperationStuck FailedMount"]
    second.see(86401)
    assert second.firing(86402) == ["OperationStuck FailedMount"]
    assert second.firing(86500) == []


def test_the_alert_of_an_unreadable_owner_is_renewed_and_never_ended_unseen():
    first = Replica()
    first.see(0, finding("FailedMount"))
    second = after_restart(first)
    second.unreadable = True
    assert second.firing(86400) == ["OperationStuck FailedMount"]
    second.unreadable = False
    assert second.sent(86401) == []
    second.see(86402, state="idle")
    assert [alert.ends_at for alert in second.sent(86402)] == [START + 86402]


def test_inherited_blindness_ends_once_all_can_be_read_and_only_in_its_own_shard():
    first = Replica(["shop"])
    first.alerts.set_blindness(Blindness([finding("Forbidden", "rights")]), START)
    assert after_restart(first, namespaces=["wiki"]).sent(10) == []
    second = after_restart(first, namespaces=["shop"])
    for time, suspected in [(100, None), (200, {"rights"}), (201, set())]:
        second.alerts.set_blindness(Blindness(suspected=suspected), START + time)
        assert second.firing(time) == ["EventwatchBlind Forbidden"]
    second.alerts.set_blindness(Blindness(suspected=set()), START + 300)
    assert [alert.ends_at for alert in second.sent(300)] == [START + 300]


def test_an_ending_is_sent_for_five_minutes():
    replica = Replica()
    replica.see(0, finding("FailedMount"))
    replica.sent(0)
    replica.see(20)
    assert [[alert.ends_at for alert in replica.sent(time)] for time in (20, 319, 320)] == [[START + 20]] * 2 + [[]]


@pytest.mark.parametrize(
    ("then", "ends"),
    [
        ({"state": "failed"}, 3600),
        ({"state": "active"}, 3600),
        ({"state": "deleted", "last": True}, 600),
        ({"state": "failed", "last": True}, 3600),
        ({"state": "idle", "last_success": START + 30}, 600),
        ({"state": "idle", "name": "nightly", "last_success": START + 30}, 600),
        ({"state": "idle", "name": "nightly", "last_success": START - 30}, 3600),
        ({"state": "idle", "name": "unrelated", "last_success": START + 30}, 3600),
    ],
)
def test_how_long_a_failure_stands(then, ends):
    replica = Replica()
    replica.see(0, finding("OOMKilled"), state="failed", parent=ref("nightly"))
    replica.see(30, **then, parent=ref("nightly"))
    assert [replica.firing(time) for time in (30, ends - 1, ends)] == [["OperationFailed OOMKilled"]] * 2 + [[]]


def test_a_failure_is_sent_whatever_the_lookback():
    replica = Replica(lookback=0)
    replica.see(0, finding("OOMKilled"))
    replica.see(9000, finding("OOMKilled"), state="failed")
    assert [replica.firing(time) for time in (9599, 9600)] == [["OperationFailed OOMKilled"], []]


def test_a_restart_does_not_raise_a_failure_that_has_been_made_good():
    replica = Replica()
    replica.see(2000, finding("OOMKilled"), state="failed", parent=ref("nightly"))
    replica.see(2000, name="nightly", state="idle", last_success=START + 900)
    assert replica.sent(2001) == []


@pytest.mark.parametrize(("reason", "ends"), [("FailedMount", 170), ("Stalled", 770), ("ProgressFrozen", 1970)])
def test_an_inherited_alert_stands_until_its_finding_could_have_been_seen_again(reason, ends):
    old, new = Replica(), Replica()
    old.see(0, finding(reason))
    new.succeed(old, 100)
    new.see(100)
    assert [new.firing(time) for time in (100, ends - 1, ends)] == [[f"OperationStuck {reason}"]] * 2 + [[]]


@pytest.mark.parametrize("change", [{"phase": "Copying"}, {"state": "idle"}, {"progress_percent": 41}])
def test_an_inherited_alert_ends_when_the_operation_gets_on(change):
    old, new = Replica(), Replica()
    old.see(0, finding("ProgressFrozen"))
    new.succeed(old, 100)
    new.see(100, progress_percent=40)
    assert new.firing(100)
    new.see(110, **{"progress_percent": 40} | change)
    assert [alert.ends_at for alert in new.sent(110)] == [START + 110]


def test_a_new_failure_replaces_an_inherited_one():
    old, new = Replica(), Replica()
    old.see(0, finding("OOMKilled"), state="failed")
    new.succeed(old, 500)
    new.see(500, finding("Evicted", "other"), state="failed", since=400)
    assert new.firing(500) == ["OperationFailed Evicted"]


def test_another_installations_alerts_are_left_alone():
    old, new = Replica(), Replica()
    old.see(0, finding("FailedMount"), name="theirs")
    new.succeed(old, 10)
    new.alerts.inherit([replace(old.sent(10)[0], annotations={})], START + 10)
    assert new.sent(10) == new.sent(5000) == []


@pytest.mark.parametrize("seed", range(30))
def test_a_successor_sends_the_same_alerts_and_nothing_outlives_its_owner(seed):
    rng, old, new, last = random.Random(seed), Replica(), Replica(), {}
    for time in range(40):
        name = rng.choice("abc")
        if last.get(name, ([], ""))[1] != "failed":
            findings = [finding(rng.choice("RST"), cause) for cause in rng.sample("xyz", rng.randint(1, 3))]
            last[name] = findings, rng.choices(["active", "failed"], [9, 1])[0]
            old.see(time, *findings, name=name, state=last[name][1])
    new.succeed(old, 50)
    for name, (findings, state) in last.items():
        new.see(50, *(findings if state == "active" else [finding("Other", "other")]), name=name, state=state)
    assert {a.fingerprint for a in new.sent(50)} == {a.fingerprint for a in old.sent(50)}
    for name in last:
        new.see(60, name=name, state="deleted", last=True)
    assert new.firing(700) == new.sent(1000) == []
    assert not any(held for held in vars(new.alerts).values() if isinstance(held, dict))


@pytest.mark.parametrize(
    "url",
    [
        "me:hunter2@am:9093",
        "http://me:hunter/2@am",
        "http://me:12/hunter@am",
        "http://me:hunter2@",
        "http://me:hunter2@[::1",
        "http://me:hunter2@a..b",
        "http://am?token=hunter2",
        "",
    ],
)
def test_a_bad_url_is_refused_and_not_quoted(url):
    with pytest.raises(UserError, match="give a URL such as") as error:
        alert_options([url], None, None, [])
    assert "hunter" not in str(error.value)


def test_one_alertmanager_spelled_two_ways_counts_once():
    options = alert_options(["http://me:hunter2@am:9093/", "http://me:hunter2@am:9093/api/v2/alerts"], None, None, [])
    assert [endpoint.url for endpoint in options.endpoints] == ["http://am:9093"]
    assert "basic_auth" not in repr(options)


def test_mistaken_flags_are_named(tmp_path):
    empty, token = tmp_path / "empty", tmp_path / "token"
    empty.write_text("\n")
    token.write_text("t")
    for arguments, complaint in [
        (([], None, token, []), "--alertmanager-token-file needs --alertmanager"),
        ((["https://am"], tmp_path / "absent", None, []), "absent as Alertmanager's CA: No such file"),
        ((["https://am"], token, None, []), "holds no PEM certificate"),
        ((["https://am"], None, empty, []), "must hold Alertmanager's bearer token"),
        ((["https://me:x@am"], None, token, []), "give only one"),
        ((["https://am"], None, None, ["team-name=a"]), "not of the form NAME=VALUE"),
        ((["https://am"], None, None, ["namespace=a"]), "sets the label namespace itself"),
    ]:
        with pytest.raises(UserError, match=complaint):
            alert_options(*arguments)
