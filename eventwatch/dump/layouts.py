"""What a file's path says that its content cannot: its cluster, whose log it is, and what was asked for to make it.

The layouts are those of must-gather (also MTC's, OADP's, MTV's and CNV's), Troubleshoot, `kubectl cluster-info dump`,
`velero debug`, support-bundle-kit and crust-gather. Objects are found without any of this.
"""

import re
from typing import NamedTuple

EVERY_NAMESPACE = "all-namespaces"

_NS = r"(?P<ns>[a-z0-9][-a-z0-9]*)"
_POD = r"(?P<pod>[^/]+)"
_CONTAINER = r"(?P<container>[^/]+?)"
_RUN = r"(?:current|(?P<previous>previous))(?:\.insecure)?\.log"
_KIND = r"(?P<kind>[^/]+?)"
_GROUP = r"(?P<group>[^/]+)"
_VERSION = r"v\d+(?:(?:alpha|beta)\d+)?"
_END = r"\.(?:ya?ml|json)"


def _patterns(*patterns: str) -> list[re.Pattern[str]]:
    return [re.compile(f"/{pattern}$") for pattern in patterns]


_LOGS = _patterns(
    rf"namespaces/{_NS}/pods/{_POD}/{_CONTAINER}/[^/]+/logs/{_RUN}",  # must-gather
    rf"namespaces/{_NS}/logs/{_POD}/(?:{_CONTAINER}/)?{_RUN}",  # MTC and MTV
    rf"namespaces/{_NS}/v1/pod/{_POD}/{_CONTAINER}/{_RUN}",  # crust-gather
    rf"kubecapture/core_v1/{_NS}/{_POD}/{_CONTAINER}/[^/]+\.log",  # velero debug
    rf"cluster-resources/pods/logs/{_NS}/{_POD}/{_CONTAINER}(?P<previous>-previous)?\.log",  # Troubleshoot
    rf"logs/{_NS}/{_POD}/{_CONTAINER}\.log(?P<previous>\.1)?",  # support-bundle-kit
    rf"{_NS}_(?P<pod>[^/_]+)_(?P<container>[^/_@]+?)(?P<previous>_previous)?(?:@[^/]+)?\.log",  # advised_log_name
)
# The collectors that ask for each kind in every namespace that they visit, and write nothing where they find none.
_SWEEPS = _patterns(
    rf"cluster-resources/custom-resources/{_KIND}/{_NS}{_END}",  # Troubleshoot
    rf"yamls/namespaced/{_NS}/(?:{_GROUP}/)?{_VERSION}/{_KIND}{_END}",  # support-bundle-kit
    rf"namespaces/{_NS}/(?:{_GROUP}-)?{_VERSION}/{_KIND}/[^/]+{_END}",  # crust-gather
)
_OTHERS = _patterns(
    rf"cluster-resources/(?!custom-resources/){_KIND}/{_NS}\.json",  # Troubleshoot
    rf"cluster-resources/(?:custom-resources/)?{_KIND}{_END}",
    rf"yamls/cluster/(?:{_GROUP}/)?{_VERSION}/{_KIND}{_END}",  # support-bundle-kit
    rf"cluster/(?:{_GROUP}-)?{_VERSION}/{_KIND}/[^/]+{_END}",  # crust-gather
    rf"kubecapture/{_GROUP}_{_VERSION}/(?:{_NS}/)?{_KIND}-[\d.]+{_END}",  # velero debug
    # must-gather. A single object of a built-in kind is there only because another one refers to it.
    rf"namespaces/{_NS}/(?!pods/|vms/|(?:core|apps|batch)/.*/)(?:crs|{_GROUP})/{_KIND}(?:/[^/]+)?{_END}",
    rf"cluster-scoped-resources/(?:{_GROUP}/)?{_KIND}/[^/]+{_END}",
    rf"migplans/{_KIND}-[^/]+/(?:[^/]+/)*[^/]+\.yml",  # MTC
)
# `velero debug`, and OADP's must-gather.
_VELERO_LOG = re.compile(r"/(?:(?:backup|restore)_[^/_]+|velero\.io/(?:backups|restores)/[^/]+)\.log$")
_ADVISED = re.compile(rf"/(?:{_NS}_)?(?P<kinds>[a-z][a-z0-9.+-]*)(?:@[^/@]+)?\.yaml$")
_ADVISED_CLUSTER = re.compile(r"@([a-z0-9][-a-z0-9.]*)\.(?:yaml|log|txt)$")
_CLUSTER = re.compile(r".*/clusters/([^/]+)/(?:namespaces|cluster-scoped-resources)/")


class LogName(NamedTuple):
    namespace: str
    pod: str
    container: str
    """Empty for a file of all the pod's containers."""
    previous: bool


class Origin(NamedTuple):
    """What the path says of a file of objects."""

    kinds: tuple[str, ...] = ()
    """The words that may name the kinds that were asked for, as kubectl takes them."""
    namespace: str = ""
    collected: bool = False
    """It is in a collector's layout, where single objects together are all that there were of their kind."""
    sweep: str = ""
    """The top folder, if the collector asked for this kind in every namespace that it visited."""


class Collector(NamedTuple):
    """One that asks for a fixed set of kinds, and writes no file for a kind that has no objects."""

    folder: re.Pattern[str]
    """Matches a path up to the folder that holds all those kinds."""
    group: str
    kinds: tuple[str, ...] = ()
    """Empty for all of the group."""
    leaves_out: tuple[str, ...] = ()
    """The kinds that most diagnoses ask for, and that it never takes."""


OADP = Collector(
    re.compile(r".*/namespaces/[^/]+/velero\.io/(?=([a-z]+)/\1\.yaml$)"), "velero.io", (), ("VolumeSnapshot",)
)
_COLLECTORS = (
    OADP,
    Collector(re.compile(r".*/kubecapture/(?=velero\.io_)"), "velero.io", (), ("VolumeSnapshot", "Event")),
    Collector(
        re.compile(r".*/migplans/(?=migplan-)"),
        "migration.openshift.io",
        (
            *("MigPlan", "MigMigration", "DirectVolumeMigration", "DirectVolumeMigrationProgress"),
            *("DirectImageMigration", "DirectImageStreamMigration"),
        ),
    ),
)


def collector_of(path: str) -> tuple[Collector, str] | None:
    """With the folder that holds its kinds."""
    return next(((each, match[0]) for each in _COLLECTORS if (match := each.folder.match(path))), None)


def cluster_of(path: str) -> str:
    """Empty if the path names none."""
    if match := _CLUSTER.match(path):
        return match[1]
    return match[1] if (match := _ADVISED_CLUSTER.search(path)) else ""


def log_name(path: str) -> LogName | None:
    if ".log" in path[-6:]:
        for pattern in _LOGS:
            if match := pattern.search(path):
                return LogName(
                    match["ns"], match["pod"], match["container"] or "", bool(match.groupdict().get("previous"))
                )
    return None


def is_velero_log(path: str) -> bool:
    """Whether it is the log of one Backup or Restore, as `velero backup logs` prints it."""
    return bool(_VELERO_LOG.search(path))


def origin_of(path: str) -> Origin:
    for pattern in (*_SWEEPS, *_OTHERS):
        if match := pattern.search(path):
            parts = match.groupdict()
            word, dot, rest = parts["kind"].partition(".")
            group = rest if dot else parts.get("group") or ""
            kind = f"{word.replace('-', '')}.{'' if group == 'core' else group}"
            sweep = path[: match.start() + 1] if pattern in _SWEEPS else ""
            return Origin((kind,), parts.get("ns") or "", collected=True, sweep=sweep)
    name = path.rpartition("/")[2]
    if match := is_advised(path):
        return Origin(tuple(match["kinds"].split("+")), match["ns"] or "")
    return Origin((re.sub(f"{_END}$|\\.txt$", "", name),))


def is_advised(path: str) -> re.Match[str] | None:
    match = _ADVISED.search(path)
    return match if match and (match["ns"] or "+" in match[0] or "@" in match[0]) else None


def advised_name(resources: list[str], namespace: str, cluster: str) -> str:
    """A name for kubectl's output that says what was asked for, since an empty answer does not."""
    return f"{namespace}{'_' * bool(namespace)}{'+'.join(resources)}{'@' * bool(cluster)}{cluster}.yaml"


def advised_log_name(name: LogName, cluster: str) -> str:
    previous = "_previous" * name.previous
    return f"{name.namespace}_{name.pod}_{name.container}{previous}{'@' * bool(cluster)}{cluster}.log"
