"""Links objects by kind and name where their uids are missing or all alike, as in files that have been cleaned."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from eventwatch.model.events import Event
from eventwatch.model.objects import Obj, OwnerReference
from eventwatch.model.text import listing

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Name(NamedTuple):
    kind: str
    namespace: str
    name: str


class Linker:
    """Of one cluster. An object without a uid of its own is given one, and all that refers to it is made to match."""

    def __init__(self, objects: Iterable[tuple[Name, str]], cluster: str = "") -> None:
        """`objects` are all or the first of them, each with its uid."""
        pairs = set(objects)
        self._cluster = cluster
        self._placeholders = {"", *(uid for uid, count in Counter(uid for _, uid in pairs).items() if count > 1)}
        self._uids: dict[Name, str] = {}
        self._own_uids = {uid for _, uid in pairs} - self._placeholders
        self._renamed: dict[str, set[Name]] = defaultdict(set)
        """By kind in lower case, the objects that were given a uid."""
        self._unlinked: set[str] = set()
        if any(uid in self._placeholders for _, uid in pairs):
            for name, uid in sorted(pairs):
                self._note(name, uid)

    @property
    def needed(self) -> bool:
        return bool(self._renamed)

    def _note(self, name: Name, uid: str) -> str:
        if uid in self._placeholders:
            self._renamed[name.kind.lower()].add(name)
            uid = self._made_up(name)
        self._uids[name] = uid
        return uid

    def _made_up(self, name: Name) -> str:
        return "/".join(name) + (f"@{self._cluster}" if self._cluster else "")

    def link(self, value: Obj | Event) -> None:
        if isinstance(value, Event):
            about = value.involved_object
            name = Name(about.kind, about.namespace, about.name)
            if about.uid in self._placeholders or name in self._renamed.get(about.kind.lower(), ()):
                about.uid = ""  # An event without one is found by name.
            return
        meta = value.metadata
        meta.uid = self._note(Name(value.kind, meta.namespace, meta.name), meta.uid)
        # The old list may be shared with other objects.
        meta.owner_references = [self._owner(owner, meta.namespace) for owner in meta.owner_references]
        for key, text in meta.labels.items():
            if text and (text in self._placeholders or (text not in self._own_uids and _UUID.fullmatch(text))):
                meta.labels[key] = self._in_label(value, key) or text

    def _owner(self, owner: OwnerReference, namespace: str) -> OwnerReference:
        name = Name(owner.kind, namespace, owner.name)
        name = name._replace(namespace="") if name._replace(namespace="") in self._uids else name
        if owner.uid in self._placeholders or name in self._renamed.get(owner.kind.lower(), ()):
            return replace(owner, uid=self._uids.get(name) or self._made_up(name))
        return owner

    def _in_label(self, obj: Obj, key: str) -> str:
        """The uid that a label such as `velero.io/backup-uid` or `migration` stood for. Empty if it is ambiguous."""
        word = re.sub(r"(?:job)?[-_.]?uid$", "", key.lower())
        kind = re.split(r"[-_./]", word)[-1]
        candidates = self._renamed.get(kind, set())
        if len(candidates) > 1:
            meta = obj.metadata
            mentioned = {*meta.labels.values(), *(owner.name for owner in meta.owner_references)}
            candidates = {each for each in candidates if each.name in mentioned}
            if len(candidates) != 1:
                self._unlinked.add(key)
        return self._made_up(next(iter(candidates))) if len(candidates) == 1 else ""

    def passed_over(self) -> list[str]:
        if not self._unlinked:
            return []
        return [
            f"The files' uids have been removed, so there is no telling whose the objects with the label "
            f"{listing(sorted(self._unlinked))} are, and they may seem missing. Ask for files with their uids."
        ]
