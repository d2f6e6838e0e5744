"""Takes a dump's files one by one, and keeps of them the objects that a profile could ask for, and the logs."""

import re
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import msgspec

from eventwatch.dump import installed, layouts, logs, pasted, times
from eventwatch.dump.coverage import Listing
from eventwatch.dump.documents import Document, custom_kinds_in, documents, holds_only_others, without_nulls
from eventwatch.dump.files import Damaged, File, Limits, Walk
from eventwatch.dump.layouts import LogName, Origin
from eventwatch.dump.logs import Log
from eventwatch.dump.names import KindNames
from eventwatch.kinds.registry import decoder
from eventwatch.model.events import EVENT, Event
from eventwatch.model.objects import Kind, Obj, Slim
from eventwatch.profiles.catalog import Catalog
from eventwatch.store.versions import KindMatcher

T = TypeVar("T")

_NEW_EVENT = Kind("events.k8s.io/v1", "Event")
_NEW_EVENT_KEYS = {
    "regarding": "involvedObject",
    "note": "message",
    "reportingController": "reportingComponent",
    "deprecatedCount": "count",
    "deprecatedFirstTimestamp": "firstTimestamp",
    "deprecatedLastTimestamp": "lastTimestamp",
    "deprecatedSource": "source",
}
_LEASE = Kind("coordination.k8s.io/v1", "Lease")
"""Renewed every few seconds, and so the best sign of when a dump was taken."""
_NEVER_KEPT = ("Secret", "ConfigMap")
_LOOKS_LIKE_OBJECTS = re.compile(
    rb"""^(?:\xef\xbb\xbf)?[-> \t\[{]*+["']?(?:apiVersion|kind|items)["']? *:|\A\xff\xfe""", re.M
)
_UNDECODABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class _Names(Slim):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: Any = ""
    creation_timestamp: str | None = None


class _Head(Slim):
    api_version: str = ""
    kind: str = ""
    metadata: _Names | None = None


_decode_head = msgspec.json.Decoder(_Head).decode
_decode_event = msgspec.json.Decoder(Event).decode


def _decoded(decode: Callable[[bytes], T], raw: bytes) -> T:
    try:
        return decode(raw)
    except msgspec.ValidationError:
        return decode(without_nulls(raw))


class Copy(NamedTuple):
    rank: tuple[str, int, float]
    """The higher is the newer."""
    value: Obj | Event


@dataclass
class ClusterContents:
    objects: dict[tuple[Kind, str, str], Copy] = field(default_factory=dict)
    """By kind, namespace and name."""
    listings: list[Listing] = field(default_factory=list)
    logs: dict[LogName, Log] = field(default_factory=dict)
    velero_logs: list[Log] = field(default_factory=list)
    """Those of single Backups and Restores."""
    listed_crds: set[str] = field(default_factory=set)
    single_crds: set[str] = field(default_factory=set)
    """The names of those that a collector wrote one to a file."""

    def keep(self, key: tuple[Kind, str, str], copy: Copy) -> None:
        if key not in self.objects or copy.rank > self.objects[key].rank:
            self.objects[key] = copy


class Contents:
    def __init__(
        self, catalog: Catalog, limits: Limits, progress: Callable[[int, int], None], also: Callable[[str], bool]
    ) -> None:
        """`progress` is told how many files and bytes have been read. `also` picks further kinds to keep, by name."""
        self.served: set[Kind] = set()
        self.clusters: dict[str, ClusterContents] = defaultdict(ClusterContents)
        """By the name in their paths, which is mostly empty."""
        self.newest = 0.0
        self.damaged: dict[str, str] = {}
        """The cause, by path."""
        self.foreign: list[str] = []
        self.printed: dict[str, str] = {}
        """Those of the foreign files that kubectl printed for people, each with its form."""
        self.pages: list[str] = []
        """The files that hold only a part of a list of owners."""
        self.recognized = 0
        """The files that hold objects or lists of any kind."""
        self.given: set[str] = set()
        """The paths that the user named, which are parsed whatever they look like."""
        self.log_keeper = logs.LogKeeper()
        self.walk = Walk(limits, self._take, self.damaged.__setitem__)
        self._progress = progress
        self._also = also
        self._ignored_annotations = catalog.ignored_annotations
        self._owner_kinds = catalog.by_kind.keys()
        self._names = KindNames(catalog.kinds)
        self.kinds = KindMatcher([*catalog.kinds, _LEASE, _NEW_EVENT, installed.CRD], self._owner_kinds)
        self._latest = times.latest_possible(time.time())
        self._decoders: dict[Kind, Callable[[bytes], Obj | Event]] = {
            kind: _decode_event if kind == EVENT else decoder(kind, catalog.ignored_annotations)
            for kind in catalog.kinds
        }

    @property
    def kept_kinds(self) -> list[Kind]:
        return list(self._decoders)

    def _keeps(self, kind: Kind) -> bool:
        if kind not in self._decoders and self._also(kind.name) and kind.name not in _NEVER_KEPT:
            self._decoders[kind] = decoder(kind, self._ignored_annotations)
        return kind in self._decoders

    def _take(self, file: File) -> None:
        self._progress(self.walk.files, self.walk.unpacked)
        name = file.path.rpartition("/")[2]
        if layouts.is_velero_log(file.path):
            if (log := self.log_keeper.of_file(file)) is not None:
                self.clusters[layouts.cluster_of(file.path)].velero_logs.append(log)
        elif log_name := layouts.log_name(file.path):
            # must-gather leaves an empty previous.insecure.log beside the real one.
            if file.head or "insecure" not in name:
                self._keep_log(file.path, log_name, self.log_keeper.of_file(file))
        elif name in times.STAMP_FILES:
            self.newest = max(self.newest, times.newest_in_stamp_file(file.head, self._latest))
        elif crd := installed.name_in_path(file.path):
            self.clusters[layouts.cluster_of(file.path)].single_crds.add(crd)
            self.served.add(installed.kind_defined(crd, file.stream.read(installed.NAMES_WITHIN)))
        elif installed.NAMED.match(file.head):
            found = [name.decode(errors="replace") for name in installed.NAMED.findall(self.walk.whole(file))]
            self.clusters[layouts.cluster_of(file.path)].listed_crds.update(found)
            self.served.update(map(installed.kind_defined, found))
        elif file.head or not layouts.is_advised(file.path):
            # An advised command leaves an empty file if its kind is not installed.
            self._take_objects(file)

    def _take_objects(self, file: File) -> None:
        try:
            if (file.path in self.given or _may_hold_objects(file)) and self._read(file.path, self.walk.whole(file)):
                self.recognized += 1
                return
        except Damaged:
            if not pasted.printed_form(file.head):
                raise
        self.foreign += [file.path] * (file.path not in self.damaged)
        if form := pasted.printed_form(file.head):
            self.printed[file.path] = form

    def _keep_log(self, path: str, name: LogName, log: Log | None) -> None:
        if log is not None:
            self.clusters[layouts.cluster_of(path)].logs[name] = log

    def _read(self, path: str, data: bytes) -> bool:
        """Whether anything in it is of Kubernetes."""
        known = False
        if logs.START in data:
            for name, log in logs.sections(data):
                known = True
                self._keep_log(path, name, self.log_keeper.of_bytes(log))
            data = logs.without_sections(data)
        data = pasted.without_colours(data)
        if holds_only_others(data, lambda name: self.kinds.may_matter(name) or self._also(name)):
            self.served |= custom_kinds_in(data)
            return not pasted.printed_form(data[:4096])
        origin = layouts.origin_of(path)
        for document in documents(data):
            known |= self._add(path, origin, document)
        return known

    def _add(self, path: str, origin: Origin, document: Document) -> bool:
        cluster = self.clusters[layouts.cluster_of(path)]
        named = [kind for word in origin.kinds for kind in self._names.meant_by(word)]
        listed = document.kind and self.kinds.read_as(document.kind)
        implied = listed or (named[0] if len(named) == 1 and document.is_list else None)
        kinds, spoiled, namespaces = set(), set(), set()
        nameless = 0
        whole_list = document.is_list and not document.partial
        for item in document.items:
            raw = bytes(item)
            try:
                head = _decoded(_decode_head, raw)
            except _UNDECODABLE:
                head = _Head()
            kind = Kind(head.api_version, head.kind) if head.api_version and head.kind else implied
            if not (kind and head.metadata and head.metadata.name):
                nameless += 1
                if head.metadata and head.metadata.name and not (origin.collected or document.is_list):
                    self.damaged[path] = f"{head.metadata.name} has no apiVersion or no kind"
                continue
            kind = self.kinds.of_object(kind)
            namespaces.add(head.metadata.namespace)
            self.served.add(kind)
            if kind == installed.CRD:
                self.served.add(installed.kind_defined(head.metadata.name, raw))
                cluster.listed_crds.update([head.metadata.name] if whole_list else [])
            try:
                kinds.add(self._keep(cluster, kind, head.metadata, raw))
            except _UNDECODABLE as error:
                self.damaged[path] = f"{kind.name} {head.metadata.name}: {error}"
                spoiled.add(kind)
        if nameless:
            if namespaces:
                self.damaged[path] = "an item has no kind or no name"
            return bool(namespaces)

        if document.partial and not kinds.isdisjoint(self._owner_kinds):
            self.pages.append(path)
        if listed:
            kinds.add(EVENT if listed == _NEW_EVENT else listed)
        elif len(origin.kinds) > 1 or not document.items:
            kinds.update(named)
        if (document.is_list or origin.collected) and not document.partial:
            wanted = frozenset(filter(self._keeps, kinds - spoiled))
            self.served |= wanted if listed else set()
            cluster.listings.append(Listing(path, origin, document.is_list, wanted, frozenset(namespaces - {""})))
        return True

    def _keep(self, cluster: ClusterContents, kind: Kind, names: _Names, raw: bytes) -> Kind:
        """Returns the kind under which it counts."""
        if kind == _NEW_EVENT:
            fields = msgspec.json.decode(raw, type=dict[str, msgspec.Raw])
            kind, raw = EVENT, msgspec.json.encode({_NEW_EVENT_KEYS.get(key, key): fields[key] for key in fields})
        if self._keeps(kind) or kind == _LEASE:
            newest = times.newest_in_object(raw, self._latest)
            self.newest = max(self.newest, newest)
        if kind in self._decoders:
            value = _decoded(self._decoders[kind], raw)
            self.kinds.align_owners(value)
            version = str(names.resource_version)
            serial = int(version) if version.isdecimal() and len(version) < 30 else 0
            rank = names.creation_timestamp or "", serial, newest
            cluster.keep((kind, names.namespace, names.name), Copy(rank, value))
        return kind


def _may_hold_objects(file: File) -> bool:
    named = file.path.lower().endswith((".yaml", ".yml", ".json"))
    head = pasted.without_colours(file.head)
    # In a report, the objects may come after pages of prose.
    fenced = file.path.lower().endswith(".md") and b"```" in head
    # macOS adds a ._NAME beside each file of an archive.
    return "/._" not in file.path if named else bool(fenced or _LOOKS_LIKE_OBJECTS.search(head) or logs.START in head)
