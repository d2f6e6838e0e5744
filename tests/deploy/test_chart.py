"""What the chart renders, with no cluster."""

import base64
import copy
import tomllib
from pathlib import Path

import pytest
import yaml
from cryptography import x509

from eventwatch.demo.api import Json
from tests.deploy import chart, tools
from tests.deploy.chart import EVERYWHERE, Grant
from tests.support.accounts import rule

pytestmark = pytest.mark.heavy

VOLSYNC, TASKS, LEASES = "volsync.backube", "control.k8ssandra.io", "coordination.k8s.io"
REPORTED = [(VOLSYNC, "replicationsources"), (VOLSYNC, "replicationdestinations"), (TASKS, "cassandratasks")]
POWERS = {
    "logs": ({"readLogs": True}, ["--read-logs"], {Grant(EVERYWHERE, "", "pods/log", "get")}),
    "events": (
        {"reportEvents": True},
        ["--report=events"],
        {Grant(EVERYWHERE, "", "events", verb) for verb in ("get", "create", "patch")},
    ),
    "conditions": (
        {"reportConditions": True},
        ["--report=conditions"],
        {Grant(EVERYWHERE, group, resource, "get") for group, resource in REPORTED}
        | {Grant(EVERYWHERE, group, f"{resource}/status", "patch") for group, resource in REPORTED},
    ),
    "discovery": (
        {"discoverClusters": {"secretNamespaces": ["openshift-config"]}},
        ["--discover-clusters"],
        {Grant("openshift-config", "", "secrets", "get")},
    ),
    "remotes": (
        {"remotes": {"kubeconfigSecret": "remotes", "contexts": {"east": "default/api-east:6443"}}},
        ["--kubeconfig=/etc/eventwatch/remotes/kubeconfig", "--remote=east=default/api-east:6443"],
        set(),
    ),
    "replicas": (
        {"replicas": 2},
        ["--leader-elect=eventwatch/eventwatch"],
        {Grant("eventwatch", LEASES, "leases", "create")}
        | {Grant("eventwatch", LEASES, "leases", verb, "eventwatch") for verb in ("get", "update")},
    ),
    "profiles": (
        {"profiles": {"own": "a: 1"}, "extraRules": [{"apiGroups": ["x"], "resources": ["ys"], "verbs": ["list"]}]},
        ["--profile=/etc/eventwatch/profiles/own.yaml"],
        {Grant(EVERYWHERE, "x", "ys", "list")},
    ),
    "follow": (
        {"follow": ["jobs", "backups.example.com"]},
        ["--follow=jobs", "--follow=backups.example.com"],
        {Grant(EVERYWHERE, "example.com", "backups", verb) for verb in ("list", "watch")},
    ),
    "coverage": ({"coverage": True}, ["--coverage"], set()),
    "copy-label": ({"copyLabels": ["example.com/team"]}, ["--copy-label=example.com/team"], set()),
    "max-age": ({"maxAge": "26h"}, ["--max-age=26h"], set()),
    "max-duration": ({"maxDuration": "72h"}, ["--max-duration=72h"], set()),
    "alertmanager": (
        {
            "alertmanager": {
                "urls": ["https://a", "https://b"],
                "labels": {"cluster": "prod"},
                "serviceAccountToken": True,
            }
        },
        [
            "--alertmanager=https://a",
            "--alertmanager=https://b",
            "--alert-label=cluster=prod",
            "--alertmanager-token-file=/var/run/secrets/kubernetes.io/serviceaccount/token",
        ],
        set(),
    ),
    "openshift's alertmanager": (
        {"alertmanager": {"urls": ["https://a"], "serverName": "b", "headers": {"X-Org": "c"}, "openshift": True}},
        ["--alertmanager=https://a", "--alertmanager-server-name=b", "--alertmanager-header=X-Org=c"],
        {
            Grant("openshift-monitoring", "monitoring.coreos.com", "alertmanagers/api", verb, "main")
            for verb in ("get", "create")
        },
    ),
    "webhook": ({"webhook": {"enabled": True}}, [], set()),
    "monitoring": ({"monitoring": {"serviceMonitor": True, "alerts": True}}, [], set()),
}


def template(manifests: list[Json], name: str = "eventwatch") -> Json:
    return chart.one(manifests, "Deployment", name)["spec"]["template"]


def arguments(manifests: list[Json]) -> list[str]:
    return template(manifests)["spec"]["containers"][0]["args"]


def apart_from_arguments_and_files(manifests: list[Json]) -> Json:
    spec = copy.deepcopy(template(manifests)["spec"])
    del spec["volumes"], spec["containers"][0]["args"], spec["containers"][0]["volumeMounts"]
    return spec


def test_helm_finds_nothing_to_lint() -> None:
    tools.run(tools.helm(), "lint", "--strict", chart.CHART)


def test_install_yaml_is_what_the_chart_renders(tmp_path: Path) -> None:
    tools.run("make", "manifests", f"MANIFEST={tmp_path / 'install.yaml'}", cwd=tools.ROOT)
    assert (tools.DEPLOY / "install.yaml").read_text() == (tmp_path / "install.yaml").read_text(), "run make manifests"


def test_every_file_names_the_version_of_the_package() -> None:
    version = tomllib.loads((tools.ROOT / "pyproject.toml").read_text())["project"]["version"]
    (sidecar,) = chart.read("sidecar/patch.yaml")
    assert template(chart.render())["spec"]["containers"][0]["image"] == f"eventwatch:{version}"
    assert sidecar["spec"]["template"]["spec"]["containers"][0]["image"] == f"eventwatch:{version}"
    assert f"$REPOSITORY:{version} " in (tools.ROOT / "docs/guides/install.md").read_text()


@pytest.mark.parametrize(("values", "flags", "rights"), POWERS.values(), ids=POWERS)
def test_a_power_adds_its_flag_and_its_rights_and_nothing_more(
    values: Json, flags: list[str], rights: set[Grant]
) -> None:
    default, empowered = chart.render(), chart.render(values)
    assert arguments(empowered) == arguments(default) + flags
    assert chart.grants(empowered) == chart.grants(default) | rights
    assert apart_from_arguments_and_files(empowered) == apart_from_arguments_and_files(default)


def test_a_namespaced_install_keeps_only_cluster_scoped_kinds_cluster_wide() -> None:
    manifests = chart.render({"namespaces": ["shop", "ledger"], "readLogs": True})
    granted = chart.grants(manifests)

    def resources(namespace: str) -> set[str]:
        return {grant.resource for grant in granted if grant.namespace == namespace}

    cluster_scoped = {"namespaces", "nodes", "persistentvolumes", "storageclasses"}
    cluster_scoped |= {"volumesnapshotclasses", "volumesnapshotcontents"}
    everything = {grant.resource for grant in chart.grants(chart.render({"readLogs": True}))}
    assert {"--namespace=shop", "--namespace=ledger"} <= set(arguments(manifests))
    assert resources(EVERYWHERE) == cluster_scoped
    assert resources("default") == {"events"}
    assert resources("shop") == resources("ledger") == everything - cluster_scoped


def test_a_tenant_can_install_with_nothing_outside_its_namespace() -> None:
    manifests = chart.render({"namespaces": ["shop"], "readClusterScoped": False}, namespace="shop")
    assert {manifest["metadata"].get("namespace") for manifest in manifests} == {"shop"}


def test_releases_of_one_name_in_two_namespaces_do_not_collide() -> None:
    def keys(namespace: str) -> list[tuple[str, str | None, str]]:
        values = {"namespaces": [namespace, "default"], "webhook": {"enabled": True}}
        manifests = chart.render(values, namespace=namespace)
        return [(each["kind"], each["metadata"].get("namespace"), each["metadata"]["name"]) for each in manifests]

    both = keys("shop") + keys("ledger")
    assert len(set(both)) == len(both)


def test_the_webhook_gets_none_of_the_powers() -> None:
    values = {key: value for power, _, _ in POWERS.values() for key, value in power.items()}
    assert chart.grants(chart.render(values), "eventwatch-webhook") == chart.grants(chart.render())


def test_the_webhook_gets_the_users_profiles_and_may_only_watch_their_kinds() -> None:
    owners = {"apiGroups": ["x"], "apiVersions": ["v1"], "resources": ["ys"]}
    rules = [rule("list watch patch", "ys", "x"), rule("list watch", "secrets"), rule("get", "pods/log")]
    values = {"profiles": {"own": "a: 1"}, "extraRules": rules, "webhook": {"enabled": True, "extraRules": [owners]}}
    manifests = chart.render(values)
    pod, daemon = template(manifests, "eventwatch-webhook"), template(manifests)
    (container,) = pod["spec"]["containers"]
    assert container["args"][-1] == arguments(manifests)[-1] == "--profile=/etc/eventwatch/profiles/own.yaml"
    assert container["volumeMounts"][-1] == daemon["spec"]["containers"][0]["volumeMounts"][-1]
    assert pod["spec"]["volumes"][-1] == daemon["spec"]["volumes"][-1]
    assert pod["metadata"]["annotations"] == daemon["metadata"]["annotations"]
    added = chart.grants(manifests, "eventwatch-webhook") - chart.grants(chart.render())
    assert added == {Grant(EVERYWHERE, "x", "ys", "list"), Grant(EVERYWHERE, "x", "ys", "watch")}
    registered = chart.one(manifests, "ValidatingWebhookConfiguration")["webhooks"][0]["rules"]
    assert registered[1:] == [owners | {"operations": ["CREATE", "UPDATE"]}]


@pytest.mark.parametrize("name", ["eventwatch", "eventwatch-webhook"])
def test_what_a_platform_asks_of_every_pod(name: str) -> None:
    digest = "sha256:" + "ab" * 32
    values = {
        "webhook": {"enabled": True},
        "image": {"digest": digest},
        "podLabels": {"team": "storage", "app.kubernetes.io/component": "mine"},
        "priorityClassName": "high",
        "podSecurityContext": {"seccompProfile": None},
        "extraEnv": [{"name": "TZ", "value": "UTC"}],
    }
    deployment = chart.one(manifests := chart.render(values), "Deployment", name)["spec"]
    pod = deployment["template"]
    assert pod["metadata"]["labels"] == deployment["selector"]["matchLabels"] | {"team": "storage"}
    assert pod["spec"]["priorityClassName"] == "high"
    assert pod["spec"]["securityContext"] == {"runAsNonRoot": True}
    assert pod["spec"]["containers"][0]["image"] == f"eventwatch@{digest}"
    assert template(manifests)["spec"]["containers"][0]["env"] == values["extraEnv"]


def test_an_upgrade_that_reuses_the_values_of_an_older_chart_renders_the_same() -> None:
    on = {"webhook": {"enabled": True, "certManager": True}, "monitoring": {"alerts": True}}
    lacking = dict.fromkeys(["alertmanager", "maxAge", "maxDuration", "extraEnv", "podSecurityContext", "podLabels"])
    assert chart.render(on | lacking | {"monitoring": {"alerts": True, "staleAfter": None}}) == chart.render(on)


def test_the_rules_follow_the_values() -> None:
    values = {"monitoring": {"alerts": True, "staleAfter": "26h"}, "alertmanager": {"urls": ["http://a"]}}
    (group,) = chart.one(chart.render(values), "PrometheusRule")["spec"]["groups"]
    rules = {each["alert"]: each for each in group["rules"]}
    assert set(rules) == {
        "LastSuccessTooOld",
        "ClaimNotBackedUp",
        "EventwatchCannotAlert",
        "EventwatchDown",
        "EventwatchWithoutLeader",
    }
    assert f"> {26 * 3600}\n" in rules["LastSuccessTooOld"]["expr"]
    assert "offset 26h" in rules["LastSuccessTooOld"]["expr"]


def test_cert_manager_is_asked_for_what_helm_would_have_made() -> None:
    by_helm = chart.render({"webhook": {"enabled": True}})
    manifests = chart.render({"webhook": {"enabled": True, "certManager": True}})
    pem = base64.b64decode(chart.one(by_helm, "Secret", "eventwatch-webhook")["data"]["tls.crt"])
    names = x509.load_pem_x509_certificate(pem).extensions.get_extension_for_class(x509.SubjectAlternativeName)
    wanted = chart.one(manifests, "Certificate", "eventwatch-webhook")["spec"]
    registration = chart.one(manifests, "ValidatingWebhookConfiguration")

    assert wanted["dnsNames"] == names.value.get_values_for_type(x509.DNSName)
    assert (
        wanted["secretName"] == template(manifests, "eventwatch-webhook")["spec"]["volumes"][0]["secret"]["secretName"]
    )
    assert chart.one(manifests, "Issuer", wanted["issuerRef"]["name"])
    assert registration["metadata"]["annotations"]["cert-manager.io/inject-ca-from"] == "eventwatch/eventwatch-webhook"
    assert "caBundle" not in registration["webhooks"][0]["clientConfig"]
    assert "Secret" not in {manifest["kind"] for manifest in manifests}


def test_the_service_monitor_leads_to_the_daemon_and_not_to_the_webhook() -> None:
    monitoring = {"serviceMonitor": True, "alerts": True, "labels": {"release": "prometheus"}}
    manifests = chart.render({"monitoring": monitoring, "webhook": {"enabled": True}})
    monitor, rules = chart.one(manifests, "ServiceMonitor"), chart.one(manifests, "PrometheusRule")
    (service,) = [
        each
        for each in manifests
        if each["kind"] == "Service"
        and monitor["spec"]["selector"]["matchLabels"].items() <= each["metadata"]["labels"].items()
    ]
    (port,), (container,) = service["spec"]["ports"], template(manifests)["spec"]["containers"]

    assert service["spec"]["selector"].items() <= template(manifests)["metadata"]["labels"].items()
    assert (
        not service["spec"]["selector"].items()
        <= template(manifests, "eventwatch-webhook")["metadata"]["labels"].items()
    )
    assert monitor["spec"]["endpoints"] == [{"port": port["name"]}]
    assert port["targetPort"] == container["ports"][0]["name"]
    assert f"--listen=:{container['ports'][0]['containerPort']}" in container["args"]
    assert service["metadata"]["labels"][monitor["spec"]["jobLabel"]] == "eventwatch"
    assert rules["spec"] == yaml.safe_load((chart.CHART / "alerts.yaml").read_text())
    assert monitor["metadata"]["labels"]["release"] == rules["metadata"]["labels"]["release"] == "prometheus"


def test_a_changed_profile_restarts_the_pod() -> None:
    assert template(chart.render({"profiles": {"own": "a: 1"}})) != template(
        chart.render({"profiles": {"own": "a: 2"}})
    )


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"readlogs": True}, "readlogs"),
        ({"webhook": {"enable": True}}, "enable"),
        ({"namespaces": "shop"}, "namespaces"),
        ({"profiles": {"../own": "a: 1"}}, r"\.\./own"),
        ({"maxAge": "a day"}, "maxAge"),
        ({"maxDuration": "a day"}, "maxDuration"),
        ({"alertmanager": {"urls": ["alertmanager:9093"]}}, "urls"),
        ({"alertmanager": {"tokenSecret": "t", "serviceAccountToken": True}}, "only one of"),
        ({"readClusterScoped": False}, "set namespaces too"),
        ({"remotes": {"contexts": {"east": "east"}}}, "needs remotes.kubeconfigSecret"),
    ],
)
def test_a_mistaken_value_is_refused(values: Json, complaint: str) -> None:
    with pytest.raises(RuntimeError, match=complaint):
        chart.render(values)
