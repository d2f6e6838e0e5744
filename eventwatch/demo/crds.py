"""Minimal definitions of the operators' kinds, so that their objects can be staged where no operator is installed.

Names, scope and the status subresource are the operators' own, because clients depend on them. Schemas accept
anything, except for the conditions that eventwatch writes, where a lax schema would hide a patch that a real cluster
refuses.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from eventwatch.demo.api import Api, ApiError, Json
from eventwatch.demo.processes import poll
from eventwatch.dump.names import plural
from eventwatch.model.objects import Kind

_ANYTHING: Json = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
_DNS_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
# The rules of Kubernetes' metav1.Condition.
_CONDITION: Json = {
    "type": "object",
    "required": ["type", "status", "reason", "message", "lastTransitionTime"],
    "properties": {
        "type": {
            "type": "string",
            "maxLength": 316,
            "pattern": rf"^({_DNS_LABEL}(\.{_DNS_LABEL})*/)?([A-Za-z0-9][-\w.]*)?[A-Za-z0-9]$",
        },
        "status": {"type": "string", "enum": ["True", "False", "Unknown"]},
        "reason": {"type": "string", "maxLength": 1024, "pattern": r"^[A-Za-z]([\w,:]*\w)?$"},
        "message": {"type": "string", "maxLength": 32768},
        "lastTransitionTime": {"type": "string", "format": "date-time"},
        "observedGeneration": {"type": "integer", "minimum": 0},
    },
}


@dataclass(frozen=True)
class CustomKind:
    api_version: str
    kind: str
    short_names: tuple[str, ...] = ()
    status_subresource: bool = False
    namespaced: bool = True
    standard_conditions: bool = False

    @property
    def plural(self) -> str:
        return plural(Kind(self.api_version, self.kind))

    def definition(self) -> Json:
        group, version = self.api_version.split("/")
        status = _ANYTHING | {"properties": {"conditions": {"type": "array", "items": _CONDITION}}}
        schema = _ANYTHING | ({"properties": {"status": status}} if self.standard_conditions else {})
        served = {"name": version, "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
        # The API server refuses a *.k8s.io group without this annotation.
        approval = {"api-approved.kubernetes.io": "unapproved, a stand-in"} if group.endswith(".k8s.io") else {}
        return {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{self.plural}.{group}", "annotations": approval},
            "spec": {
                "group": group,
                "scope": "Namespaced" if self.namespaced else "Cluster",
                "names": {"kind": self.kind, "plural": self.plural, "shortNames": list(self.short_names)},
                "versions": [served | ({"subresources": {"status": {}}} if self.status_subresource else {})],
            },
        }


MTC = "migration.openshift.io/v1alpha1"
VOLSYNC = "volsync.backube/v1alpha1"
SNAPSHOT = "snapshot.storage.k8s.io/v1"
_FORKLIFT = "forklift.konveyor.io/v1beta1"
_CNPG = "postgresql.cnpg.io/v1"

KINDS = {
    custom.kind: custom
    for custom in (
        CustomKind(MTC, "DirectImageMigration", ("dim",)),
        CustomKind(MTC, "DirectVolumeMigration", ("dvm",)),
        CustomKind(MTC, "DirectVolumeMigrationProgress", ("dvmp",)),
        CustomKind(MTC, "MigCluster"),
        CustomKind(MTC, "MigHook"),
        CustomKind(MTC, "MigMigration"),
        CustomKind(MTC, "MigPlan"),
        CustomKind(MTC, "MigStorage"),
        CustomKind("route.openshift.io/v1", "Route", status_subresource=True),
        CustomKind(VOLSYNC, "ReplicationDestination", status_subresource=True, standard_conditions=True),
        CustomKind(VOLSYNC, "ReplicationSource", status_subresource=True, standard_conditions=True),
        CustomKind(SNAPSHOT, "VolumeSnapshot", ("vs",), status_subresource=True),
        CustomKind(SNAPSHOT, "VolumeSnapshotClass", ("vsclass", "vsclasses"), namespaced=False),
        CustomKind(SNAPSHOT, "VolumeSnapshotContent", ("vsc", "vscs"), status_subresource=True, namespaced=False),
        CustomKind(
            "cassandra.datastax.com/v1beta1", "CassandraDatacenter", ("cassdc", "cassdcs"), status_subresource=True
        ),
        CustomKind("control.k8ssandra.io/v1alpha1", "CassandraTask", status_subresource=True, standard_conditions=True),
        CustomKind("velero.io/v1", "Backup"),
        CustomKind("velero.io/v1", "BackupRepository"),
        CustomKind("velero.io/v1", "BackupStorageLocation", ("bsl",)),
        CustomKind("velero.io/v1", "DeleteBackupRequest"),
        CustomKind("velero.io/v1", "PodVolumeBackup"),
        CustomKind("velero.io/v1", "PodVolumeRestore"),
        CustomKind("velero.io/v1", "Restore"),
        CustomKind("velero.io/v1", "Schedule"),
        CustomKind("velero.io/v2alpha1", "DataDownload"),
        CustomKind("velero.io/v2alpha1", "DataUpload"),
        CustomKind(_FORKLIFT, "Conversion", status_subresource=True),
        CustomKind(_FORKLIFT, "Migration", status_subresource=True),
        CustomKind(_FORKLIFT, "Plan", status_subresource=True),
        CustomKind(_FORKLIFT, "Provider", status_subresource=True),
        CustomKind("cdi.kubevirt.io/v1beta1", "DataSource"),
        CustomKind("cdi.kubevirt.io/v1beta1", "DataVolume", ("dv",), status_subresource=True),
        CustomKind("kubevirt.io/v1", "VirtualMachineInstance", ("vmi",)),
        CustomKind("kubevirt.io/v1", "VirtualMachineInstanceMigration", ("vmim",), status_subresource=True),
    )
}
# Several operators use these names, so they go by KIND.GROUP.
KINDS |= {
    f"{custom.kind}.{custom.api_version.partition('/')[0]}": custom
    for custom in (
        *(CustomKind(_CNPG, kind, status_subresource=True) for kind in ("Backup", "Cluster", "ScheduledBackup")),
        CustomKind("barmancloud.cnpg.io/v1", "ObjectStore", status_subresource=True),
        *(
            CustomKind("k8up.io/v1", kind, status_subresource=True)
            for kind in ("Archive", "Backup", "Check", "Prune", "Restore", "Schedule", "Snapshot")
        ),
    )
}


def install(api: Api, kinds: Iterable[str] = KINDS) -> None:
    """Defines the kinds, and returns once their objects can be written."""
    names = list(kinds)
    for name in names:
        api.create(KINDS[name].definition())
    wait_until_served(api, names)


def wait_until_served(api: Api, kinds: Iterable[str]) -> None:
    for name in kinds:
        _wait_for(api, KINDS[name])


def _wait_for(api: Api, custom: CustomKind) -> None:
    if not poll(lambda: api.serves(custom.api_version, custom.kind), 120):
        raise ApiError(404, f"the cluster does not serve {custom.kind} in {custom.api_version}")
    # The first request starts the kind's storage, during which watches get 429.
    poll(lambda: api.answers(api.collection(custom.api_version, custom.kind)), 10)
