"""MTC's objects, as small as its CRDs allow. One plan moves namespace `shop` to `shop-new` within the host cluster."""

from dataclasses import replace

from eventwatch.profiles.catalog import Catalog
from tests.support.builders import kubernetes as k
from tests.support.world import World

HOME = "openshift-migration"
MIGRATION = f"$uid(MigMigration/{HOME}/move)"
PLAN = f"$uid(MigPlan/{HOME}/plan)"
DVM = f"$uid(DirectVolumeMigration/{HOME}/move-dvm)"
DATA_DIGEST = "8d777f385d3dfec8815d20f7496026dc"
HOURS = 4 * 3600
ONLY_MTC = Catalog(only=["mtc"])

REGISTRY = {"migration.openshift.io/migration-registry": "True", "migplan": PLAN}
STAGE = {"migration.openshift.io/is-stage-pod": "True", "migmigration": MIGRATION}
RSYNC = {"app": "directvolumemigration-rsync-transfer", "owner": "directvolumemigration"}
TRANSFER = {**RSYNC, "purpose": "rsync", "directvolumemigration": DVM}


def make(kind, path, *, api="migration.openshift.io/v1alpha1", meta=None, **fields):
    """`path` is `namespace/name`, or a name in MTC's own namespace."""
    return k.manifest(f"{kind}/{path}" if "/" in path else f"{kind}/{HOME}/{path}", api, meta, **fields)


def condition(type_, category="Critical", message="", *, age=600, **more):
    said = {"message": message} if message else {}
    return k.condition(type_, True, age, category=category, **said, **more)


def failure(step, age=0, category="Advisory"):
    return condition("Failed", category, "The migration has failed.  See: Errors.", reason=step, age=age)


def ref(name):
    return {"name": name, "namespace": HOME}


def cluster(name="host", *conditions, host=True):
    return make("MigCluster", name, spec={"isHostCluster": host}, status={"conditions": list(conditions)})


def plan(*conditions, **spec):
    sides = {"srcMigClusterRef": ref("host"), "destMigClusterRef": ref("host"), "namespaces": ["shop:shop-new"]}
    return make("MigPlan", "plan", spec=sides | spec, status={"conditions": list(conditions)})


def _status(step, conditions, age, more):
    running = [condition("Running", "Advisory", reason=step, age=age)] if step and step != "Completed" else []
    started = {"phase": step} if step else {}
    return {**started, "conditions": [*running, *conditions], **more}


def migration(step, *conditions, age=0, name="move", **status):
    spec = {"migPlanRef": ref("plan")}
    return make("MigMigration", name, spec=spec, status=_status(step, conditions, age, status))


def dvm(step, *conditions, age=0, spec=None, **status):
    claims = [{"name": "data", "namespace": "shop", "targetNamespace": "shop-new"}]
    sides = {"srcMigClusterRef": ref("host"), "destMigClusterRef": ref("host"), "persistentVolumeClaims": claims}
    return make(
        "DirectVolumeMigration",
        "move-dvm",
        meta={"owner": f"MigMigration/{HOME}/move"},
        spec=sides | (spec or {}),
        status=_status(step, conditions, age, status),
    )


def operation(attempt=1, claim="data", **outcome):
    return {"pvcReference": {"name": claim, "namespace": "shop"}, "currentAttempt": attempt, **outcome}


def progress(**status):
    spec = {"podNamespace": "shop", "podSelector": {"migration.openshift.io/created-for-pvc": DATA_DIGEST}}
    owner = {"owner": f"DirectVolumeMigration/{HOME}/move-dvm"}
    return make("DirectVolumeMigrationProgress", "b535ddc9", meta=owner, spec=spec, status=status)


def pod(path, labels=None, phase="Running", *, age=0, code=None, message="", claim=None, **meta):
    state = k.running(age) if phase == "Running" else k.waiting(age=age)
    if code is not None:
        state = k.exited(code, "", age, message=message)
    state["phase"], state["containerStatuses"][0]["name"] = phase, "rsync"
    namespace, name = path.split("/") if "/" in path else (HOME, path)
    where = {"namespace": namespace, "meta": {"labels": labels or {}, **meta}, "claims": [claim] if claim else ()}
    return k.pod(None, state, name, **where, nodeName="worker", containers=[{"name": "rsync"}])


def workload_pod(path, kind="ReplicaSet", **options):
    return pod(path, ownerReferences=[{"apiVersion": "apps/v1", "kind": kind, "name": "app", "uid": "1"}], **options)


def client(attempt, phase="Running", *, of=DVM, **options):
    labels = {
        **RSYNC,
        "directvolumemigration": of,
        "migration.openshift.io/rsync-attempt": str(attempt),
        "migration.openshift.io/created-for-pvc": DATA_DIGEST,
    }
    return pod(f"shop/rsync-{attempt}", labels, phase, **options)


def server(state=None):
    rsync = pod("shop-new/rsync-server", TRANSFER)
    rsync["spec"]["restartPolicy"] = "Always"
    return rsync | ({"status": state} if state else {})


def route(admitted="True", **verdict):
    ingress = [{"conditions": [{"type": "Admitted", "status": admitted, **verdict}]}] if admitted else []
    return make("Route", "shop-new/dvm", api="route.openshift.io/v1", status={"ingress": ingress})


def controller(state):
    return k.pod(None, state, "migration-controller-6d5f-x7k2p", namespace=HOME, restartPolicy="Always")


def hook(when="PreBackup", side="source"):
    """The MigHook, and the plan that names it."""
    entry = {"phase": when, "reference": ref("flush"), "executionNamespace": "shop"}
    return [make("MigHook", "flush", spec={"targetCluster": side}), plan(hooks=[entry])]


def hook_job(when="PreBackup", *, of=MIGRATION, **status):
    return make("Job", "shop/hook", api="batch/v1", meta={"labels": {"phase": when, "owner": of}}, status=status)


def velero(kind, mark, **status):
    labels = {"migration.openshift.io/migrated-by-migmigration": MIGRATION, f"migration-{mark}": MIGRATION}
    return make(kind, mark, api="velero.io/v1", meta={"labels": labels}, status=status)


def images(**status):
    return make("DirectImageMigration", "move-dim", meta={"labels": {"migmigration": MIGRATION}}, status=status)


def start(*objects, events=(), logs=None, catalog=ONLY_MTC, **options):
    """A world in which eventwatch has just started. With this profile alone, Velero's objects are no owners."""
    world = World(**options)
    world.settings = replace(world.settings, catalog=catalog)
    base = [cluster(), plan(), migration("WaitForDirectVolumeMigrationToComplete")]
    world.act({"objects": [*base, *objects], "events": events, "logs": logs or {}})
    return world
