"""Which refusals of a report are final, on the real API server."""

from collections import Counter

import pytest

from eventwatch.cluster.api.client import Refused, Unreachable
from eventwatch.demo.api import ApiError
from eventwatch.demo.processes import poll
from eventwatch.report.writes import is_final
from tests.cluster.rig import eventually, stick
from tests.support import scenes
from tests.support.accounts import Account, rule
from tests.support.builders import volsync
from tests.support.limits import WAIT_SECONDS


def account_for_shop(stage):
    """Its writes elsewhere are refused and tried again, which shows when a retry in shop would have come."""
    account = Account(stage, [rule("get list watch", "*", "*")])
    account.grant([rule("create patch", "*", "*")], namespace="shop")
    return account.kubeconfig


def stuck_job(stage, message="no such volume"):
    job = scenes.load("job-dedup")["acts"][0]["objects"][0]
    job["metadata"]["name"] = "copy"
    stage.act(objects=[job], events=[{"object": "Job/shop/copy", "reason": "FailedCreate", "message": message}])


def refuses(stage, method, path, body):
    try:
        stage.api.request(method, f"{path}?dryRun=All", body)
    except ApiError as error:
        return error.status == 403
    return False


def test_an_event_in_a_terminating_namespace_is_tried_once(stage, run_daemon, audit):
    stuck_job(stage)
    kubeconfig = account_for_shop(stage)
    stage.api.request("DELETE", "/api/v1/namespaces/shop")
    probe = {"metadata": {"name": "probe"}}
    assert poll(lambda: refuses(stage, "POST", "/api/v1/namespaces/shop/configmaps", probe), WAIT_SECONDS)
    daemon = run_daemon("--report", "events", "--patience", "0", kubeconfig=kubeconfig)
    assert poll(lambda: "being terminated" in daemon.stderr(), WAIT_SECONDS), daemon.stderr()
    stick(stage, "retried", "other")
    eventually(lambda: len(audit.requests(verb="create", namespace="other")) > 1)
    tried = Counter(request.name for request in audit.requests(verb="create", resource="events", namespace="shop"))
    assert set(tried.values()) == {1}


def test_a_condition_that_a_policy_denies_is_not_asked_for_again(stage, run_daemon, audit):
    stage.act(scenes.load("volsync-waiting-for-job")["acts"][0])
    key = "ReplicationSource/shop/warehouse-inventory-postgres-primary-data-0"
    resources = {"apiGroups": ["volsync.backube"], "apiVersions": ["*"], "resources": ["replicationsources/status"]}
    policy = {
        "matchConstraints": {"resourceRules": [resources | {"operations": ["UPDATE"]}]},
        "matchConditions": [{"name": "shop", "expression": "request.namespace == 'shop'"}],
        "validations": [{"expression": "false", "reason": "Forbidden"}],
    }
    binding = {"policyName": "frozen", "validationActions": ["Deny"]}
    for kind, spec in (("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)):
        stage.put(
            {
                "apiVersion": "admissionregistration.k8s.io/v1",
                "kind": kind,
                "metadata": {"name": "frozen"},
                "spec": spec,
            }
        )
    source = stage.read(key)
    assert poll(lambda: refuses(stage, "PUT", f"{stage.api.path(source)}/status", source), WAIT_SECONDS)
    daemon = run_daemon("--report", "conditions", "--patience", "0", kubeconfig=account_for_shop(stage))
    assert poll(lambda: "denied request" in daemon.stderr(), WAIT_SECONDS), daemon.stderr()
    daemon.wait_for(findingState="open")

    def tries(namespace):
        return len(audit.requests(verb="patch", resource="replicationsources/status", namespace=namespace))

    stage.put(volsync.source(status=volsync.syncing(), meta={"namespace": "other"}))
    eventually(lambda: tries("other"))
    before = tries("shop")
    stage.patch(key, metadata={"labels": {"touched": "yes"}})
    eventually(lambda: tries("other") > 1)
    assert tries("shop") == before > 0

    # The server enforces a deleted policy for up to a second longer, which would refuse the next test's objects.
    stage.act(delete=["ValidatingAdmissionPolicyBinding/frozen"])
    assert poll(lambda: not refuses(stage, "PUT", f"{stage.api.path(source)}/status", stage.read(key)), WAIT_SECONDS)


@pytest.mark.parametrize(
    ("failure", "final"),
    [
        (Refused(403, 'events is forbidden: User "a" cannot create resource "events"'), False),
        (Refused(403, 'events "a" is forbidden: exceeded quota: events'), False),
        (Refused(403, 'admission webhook "a" denied the request: no'), True),
        (Refused(409, "the object has been modified"), False),
        (Refused(415, "unknown format"), True),
        (Refused(429, "slow down"), False),
        (Refused(503, "not now"), False),
        (Unreachable("it does not answer"), False),
    ],
)
def test_only_what_cannot_pass_is_final(failure, final):
    assert is_final(failure) is final


def test_an_events_limit_keeps_the_cause(stage, run_daemon):
    stuck_job(stage, "backup: " + "ошибка шага: " * 300 + "permission denied")
    run_daemon("--report", "events", "--patience", "0")

    def ours():
        return [event["message"] for event in stage.events("shop") if event["source"].get("component") == "eventwatch"]

    assert poll(ours, WAIT_SECONDS)
    assert ours()[0].endswith("permission denied")
    assert len(ours()[0].encode()) <= 1000


def test_under_the_console_format_a_refusal_is_plain_text_like_all_of_stderr(stage, run_daemon):
    stuck_job(stage)
    stage.api.request("DELETE", "/api/v1/namespaces/shop")
    daemon = run_daemon("--report", "events", "--patience", "0", "--format", "console")
    assert poll(
        lambda: "WARN     eventwatch: Cannot write an Event\n    errorMessage: HTTP 403" in daemon.stderr(),
        WAIT_SECONDS,
    )
    assert not any(row.startswith("{") for row in daemon.stderr().splitlines())
