"""Functions for CloudNativePG's profile."""

import re

from eventwatch.model.objects import Json
from eventwatch.model.times import format_time, parse_time
from eventwatch.profiles.functions.conditions import changed_at, condition
from eventwatch.profiles.functions.plain import Functions, dig

_BARMAN_CLOUD = "barman-cloud.cloudnative-pg.io"
_AT_WORK = ("started", "running", "finalizing")
_RETENTION_TAKES = 300
_LOG_PREFIX = re.compile(r"^(?:[\d:, -]+\[\d+\] [A-Z]+|barman-cloud-[a-z-]+: error): ")


def _barman_parameters(plugins: list[Json]) -> list[Json]:
    enabled = (each for each in plugins if each.get("name") == _BARMAN_CLOUD and each.get("enabled", True))
    return [each.get("parameters", {}) for each in enabled]


def cnpg_barman_plugin(clusters: list[Json]) -> Json:
    """Whether the Barman Cloud plugin is `used`, with which ObjectStore as `store`, and under which `server` name."""
    for cluster in clusters:
        for parameters in _barman_parameters(dig(cluster, "spec", "plugins", default=[])):
            server = dig(parameters, "serverName") or dig(cluster, "metadata", "name")
            return {"used": True, "store": dig(parameters, "barmanObjectName"), "server": server}
    return {"used": False, "store": "", "server": ""}


def cnpg_object_stores(cluster: Json, bootstrapping: bool) -> list[str]:
    """The names of the ObjectStores that it archives to and, while it is bootstrapping, recovers from."""
    plugins = list(dig(cluster, "spec", "plugins", default=[]))
    if bootstrapping and (source := dig(cluster, "spec", "bootstrap", "recovery", "source")):
        externals = dig(cluster, "spec", "externalClusters", default=[])
        plugins += [each.get("plugin", {}) for each in externals if each.get("name") == source]
    return [dig(parameters, "barmanObjectName") for parameters in _barman_parameters(plugins)]


def cnpg_source_snapshots(cluster: Json) -> list[str]:
    """The names of the VolumeSnapshots that it recovers from."""
    sources = dig(cluster, "spec", "bootstrap", "recovery", "volumeSnapshots", default={})
    references = [sources.get("storage"), sources.get("walStorage")]
    return [each["name"] for each in references if dig(each, "kind") == "VolumeSnapshot"]


def cnpg_archiving_fails(cluster: Json) -> bool:
    """Whether the Cluster says that it cannot archive WAL."""
    return bool(condition(cluster, "ContinuousArchiving")["status"] == "False")


def cnpg_is_ahead(other: Json, backup: Json) -> bool:
    """Of a Cluster's unfinished Backups, one that is at work has the turn, and otherwise the oldest."""

    def place(each: Json) -> tuple[bool, str, str]:
        at_work = dig(each, "status", "phase") in _AT_WORK
        return not at_work, dig(each, "metadata", "creationTimestamp"), dig(each, "metadata", "name")

    return place(other) < place(backup)


def cnpg_snapshots_kept(backup: Json, snapshots: list[Json]) -> bool:
    """Whether all the VolumeSnapshots of the Backup are there and ready."""
    taken = dig(backup, "status", "snapshotBackupStatus", "elements", default=[])
    ready = [each for each in snapshots if dig(each, "status", "readyToUse")]
    return len(ready) >= max(1, len(taken), len(snapshots))


def cnpg_last_backup(method: str, clusters: list[Json], stores: list[Json]) -> str:
    """When the Cluster was last backed up by that method. For the plugin, only the ObjectStore says so."""
    server = cnpg_barman_plugin(clusters)["server"]
    times = [dig(store, "status", "serverRecoveryWindow", server, "lastSuccessfulBackupTime") for store in stores]
    times += [dig(cluster, "status", "lastSuccessfulBackupByMethod", method) for cluster in clusters]
    return str(max(times, default=""))


def cnpg_retention_since(cluster: Json, ended_backups: list[Json]) -> str:
    """From when a failure of the retention policy counts.

    The policy is applied again after each backup. Right after a failed backup, or while archiving failed, its failure
    only repeats theirs.
    """
    times = [parse_time(changed_at(cluster, "ContinuousArchiving")) or 0]
    for status in (backup["status"] for backup in ended_backups):
        if end := parse_time(status.get("stoppedAt") or status.get("reconciliationTerminatedAt")):
            times.append(end + (_RETENTION_TAKES if status["phase"] == "failed" else 0))
    return format_time(max(times))


def cnpg_barman_error(line: str) -> str:
    """A line of barman's log without its time, process id and level."""
    return _LOG_PREFIX.sub("", line)


FUNCTIONS: Functions = [
    cnpg_barman_plugin,
    cnpg_object_stores,
    cnpg_source_snapshots,
    cnpg_archiving_fails,
    cnpg_is_ahead,
    cnpg_snapshots_kept,
    cnpg_last_backup,
    cnpg_retention_since,
    cnpg_barman_error,
]
