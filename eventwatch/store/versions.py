"""Which kind an object in a file is read as, whatever its API version, and which kinds look like a typing mistake."""

import difflib
from collections.abc import Collection

from msgspec.structs import replace

from eventwatch.model.events import Event
from eventwatch.model.objects import Kind, Obj


def _group(kind: Kind) -> str:
    return kind.api_version.rpartition("/")[0]


def _nearly(written: str, meant: str) -> bool:
    """Equal but for case, or for a letter that is wrong, extra, missing or out of place."""
    matcher = difflib.SequenceMatcher(None, written.lower(), meant.lower())
    if abs(len(written) - len(meant)) > 1:
        return False
    return sum(block.size for block in matcher.get_matching_blocks()) >= max(len(written), len(meant)) - 1


class KindMatcher:
    def __init__(self, kinds: Collection[Kind] = (), owner_kinds: Collection[Kind] = ()) -> None:
        """`kinds` are all that a diagnosis can ask for."""
        self.misspelt: dict[Kind, Kind] = {}
        """The kinds that were passed over though they resemble an owner's, each with that kind."""
        self.other_versions = False
        """Some kind has been read in a version that is not its own."""
        self._owner_kinds = tuple(owner_kinds)
        self._by_group = {(_group(kind), kind.name): kind for kind in reversed([*owner_kinds, *kinds])}
        self._read_as = {kind: kind for kind in kinds}
        self._names = {kind.name: True for kind in kinds}

    def read_as(self, kind: Kind) -> Kind:
        """The version of this kind that the profiles are written for; or the kind itself, if they do not read it."""
        if kind not in self._read_as:
            self._read_as[kind] = self._by_group.get((_group(kind), kind.name), kind)
            self.other_versions |= self._read_as[kind] != kind
        return self._read_as[kind]

    def of_object(self, kind: Kind) -> Kind:
        """As `read_as`, and notes a kind that seems misspelt."""
        read_as = self.read_as(kind)
        if (_group(kind), kind.name) not in self._by_group and self.may_matter(kind.name):
            for owner in self._owner_kinds:
                same_group = not _group(kind) or _nearly(_group(kind), _group(owner))
                if same_group and _nearly(kind.name, owner.name):
                    self.misspelt.setdefault(kind, owner)
        return read_as

    def align_owners(self, value: Obj | Event) -> None:
        """An ownerReference names its owner in the version that the cluster served."""
        if isinstance(value, Obj) and (owners := value.metadata.owner_references):
            aligned = [replace(o, api_version=self.read_as(Kind(o.api_version, o.kind)).api_version) for o in owners]
            value.metadata.owner_references = owners if aligned == owners else aligned

    def may_matter(self, name: str) -> bool:
        """Whether an object is worth parsing, by the name of its kind alone."""
        if name not in self._names:
            self._names[name] = any(_nearly(name, owner.name) for owner in self._owner_kinds)
        return self._names[name]

    def passed_over(self) -> list[str]:
        return [
            f"Objects of kind {found.name} in {found.api_version} were passed over: the profiles read "
            f"{meant.name} in {meant.api_version}. If they mean the same, correct the file or the profile."
            for found, meant in list(self.misspelt.items())[:5]
        ]
