"""What eventwatch cannot see, as findings: one for each cluster and cause, however many operations it affects."""

import time

from eventwatch.cluster.api.link import Cause, Trouble
from eventwatch.cluster.clusters import Clusters
from eventwatch.cluster.lease import Election
from eventwatch.diagnosis.identity import finding_id, make_finding
from eventwatch.model.evidence import Fault, Finding, Place
from eventwatch.model.objects import LOCAL, Cluster, Kind, Ref
from eventwatch.model.text import listing


def blindness(clusters: Clusters, *, at_once: bool = False) -> list[Finding]:
    """Only what has outlasted its grace, unless `at_once`."""
    timing, now = clusters.reach.timing, time.monotonic()
    findings = {}
    for cluster, connection in clusters.connections.items():
        groups: dict[Cause, list[Trouble]] = {}
        for trouble in connection.troubles():
            groups.setdefault(trouble.cause, []).append(trouble)
        for cause, troubles in groups.items():
            if at_once or any(trouble.lasted(timing, now) for trouble in troubles):
                finding = _finding(cluster, cause, *_words(cluster, connection.link.client.server, cause, troubles))
                findings[finding.id] = finding
    for name in clusters.unconfigured.askers:
        message = (
            f"An operation waits on objects in cluster {name}, which eventwatch has no way to reach. Give it "
            f"--remote {name}=CONTEXT, naming a kubeconfig context for that cluster"
            f"{'' if clusters.reach.discover else ', or with --discover-clusters'}."
        )
        finding = _finding(Cluster(name), "ClusterNotConfigured", message, [])
        findings[finding.id] = finding
    return list(findings.values())


def _words(cluster: Cluster, server: str, cause: Cause, troubles: list[Trouble]) -> tuple[str, list[str]]:
    """The message, and the parts of it that are news when they appear."""
    named = f"cluster {cluster.name}" + (f" ({server})" if server else "")
    latest = max(troubles, key=lambda trouble: trouble.confirmed)
    detail = latest.detail.rstrip(".")
    if cause == "Forbidden":
        rights = sorted({trouble.detail for trouble in troubles})
        message = f"On {named}, eventwatch may not {listing(rights, 30)}. Grant that to the account that it uses."
        return f"{message} Causes that show only there are not reported.", [r.partition(" in ")[0] for r in rights]
    if cause == "Unauthorized":
        source = "the object and Secret that describe it" if cluster.access else "its credentials"
        return f"eventwatch cannot sign in to {named}: {detail}. Check {source}.", []
    advice = "" if latest.has_advice else " Check the API server and the network to it."
    return f"eventwatch cannot read from {named}: {detail}.{advice}", []


def _finding(cluster: Cluster, cause: str, message: str, parts: list[str]) -> Finding:
    place = Place(Ref(cluster, Kind("", ""), "", ""), "", f"cluster {cluster.name}")
    id_ = finding_id("blind", cluster.local, cluster.name, cause)
    return make_finding(id_, Fault(cause, message, type="blind"), place, *parts or [cause])


def lease_blindness(clusters: Clusters, election: Election) -> list[Finding]:
    """Only a refusal: a replica that is merely cut off must stay silent, since another may be speaking."""
    refusal = election.refusal
    if not refusal or refusal.confirmed - refusal.since < clusters.reach.timing.forbidden:
        return []
    message = (
        f"eventwatch cannot hold Lease {election.where}, so this replica reports nothing: {refusal.words}. "
        "The namespace must exist, and its account needs get, create and update on leases.coordination.k8s.io there."
    )
    return [_finding(LOCAL, "LeaseRefused", message, [])]
