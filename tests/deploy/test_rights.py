"""The manifests grant exactly what the built-in profiles can ask for, so a new look-up cannot go blind unnoticed."""

from collections.abc import Iterable

import pytest

from eventwatch.demo import crds
from eventwatch.kinds import rules
from eventwatch.kinds.registry import KNOWN
from eventwatch.model.events import EVENT
from eventwatch.model.objects import Kind
from eventwatch.profiles.catalog import Catalog
from eventwatch.store.memory import LOGS
from tests.deploy import chart
from tests.deploy.chart import EVERYWHERE, Grant
from tests.support import scenes

# No kind's module leads to these: they are read only if a profile looks them up.
CHAIN_STARTS = {
    rules.JOB,
    rules.DEPLOYMENT,
    rules.STATEFUL_SET,
    rules.DAEMON_SET,
    rules.SERVICE,
    rules.ROUTE,
    rules.NAMESPACE,
}
CHAIN = {EVENT, *KNOWN} - CHAIN_STARTS


def looked_up(catalog: Catalog, *, remote_only: bool = False) -> set[Kind]:
    kinds = set() if remote_only else set(catalog.by_kind)
    for owner in catalog.owners:
        parts = [*owner.spec.objects.values(), *(rule.about for rule in owner.spec.findings if rule.about)]
        kinds |= {owner.kind_of(part.kind, part.api_version) for part in parts if part.cluster or not remote_only}
    return kinds


def watching(kinds: Iterable[Kind]) -> set[Grant]:
    return {
        Grant(EVERYWHERE, kind.api_version.rpartition("/")[0], crds.CustomKind(*kind).plural, verb)
        for kind in kinds
        for verb in ("list", "watch")
    }


def test_the_default_install() -> None:
    # Every kind with a module, so that a user's profile needs extra rules only for its operator's kinds.
    granted, needed = chart.grants(chart.read("install.yaml")), watching({EVENT, *KNOWN, *looked_up(Catalog())})
    assert not needed - granted, "add these to deploy/chart/templates/_rbac.tpl, and run make manifests"
    assert granted == needed


@pytest.mark.heavy
@pytest.mark.parametrize("name", [name for folder in ("causes", "quiet", "stuck") for name in scenes.names(folder)])
def test_the_default_install_grants_all_that_a_scene_asks_for(name: str) -> None:
    """On the virtual clock: test_powers.py plays only the scenes outside these folders, as each takes real time."""
    asked = {each.kind for each in scenes.simulate(scenes.load(name)).source.asked} - {LOGS}
    assert asked
    assert not watching(asked) - chart.grants(chart.read("install.yaml"))


def test_cluster_scoped_kinds_have_a_role_of_their_own() -> None:
    """A namespaced install turns the other role into Roles, where a rule for such a kind grants nothing."""
    kinds = [kind for kind, module in KNOWN.items() if not module.namespaced]
    defined = {Kind(each.api_version, each.kind): each for each in crds.KINDS.values()}
    custom = (kind for kind in looked_up(Catalog()) - set(KNOWN) if kind.name != "CronJob")
    kinds += [kind for kind in custom if not defined[kind].namespaced]
    role = [each for each in chart.read("install.yaml") if each["metadata"]["name"].endswith("-cluster-scoped")]
    assert chart.grants(role) == watching(kinds)


def test_the_sidecar() -> None:
    needed = CHAIN | looked_up(Catalog(only=["volsync"]))
    assert chart.grants(chart.read("sidecar/rbac.yaml"), "volsync") == watching(needed)


def test_a_remote_cluster() -> None:
    needed = CHAIN | looked_up(Catalog(only=["mtc"]), remote_only=True)
    assert chart.grants(chart.read("remote-cluster.yaml")) == watching(needed)
