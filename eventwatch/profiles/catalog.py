"""The profiles in force: the built-in ones, and the user's files."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
import yaml
from msgspec.structs import replace

from eventwatch.kinds.registry import KNOWN, rules_of
from eventwatch.model.errors import UserError
from eventwatch.model.events import EVENT
from eventwatch.model.objects import Kind
from eventwatch.model.served import ServedKind, group_of
from eventwatch.profiles import cache, document, inheritance
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.profiles.conventional import ConventionalProfile, by_conventions
from eventwatch.profiles.schema import Profile

BUILTIN = Path(__file__).parent / "builtin"
FIRST_AMONG_NAMESAKES = ("velero.io",)
"""`backup/x` meant Velero's before other operators' Backups could be named, and commands keep their meaning."""
_MOST_SIBLINGS = 30


class Loaded(msgspec.Struct, frozen=True):
    name: str
    description: str
    path: Path
    owners: list[OwnerProfile]
    source: bytes

    def report(self, mistakes: Iterable[document.Mistake]) -> str:
        return _report(self.path, self.source, mistakes)


def _report(path: Path, source: bytes, mistakes: Iterable[document.Mistake]) -> str:
    root, data = yaml.compose(source, yaml.CSafeLoader), document.read(source)
    written = {(inheritance.origin(data, where), cause) for where, cause in mistakes}
    placed = sorted((document.line_of(root, where), document.spell(where), cause) for where, cause in written)
    return "\n".join(f"{path}:{line}: {place or 'profile'}: {cause}" for line, place, cause in placed)


def load(path: Path) -> Loaded:
    """Raises a UserError with one line for each mistake in the file."""
    try:
        with path.open("rb") as file:
            source = file.read(document.MAX_BYTES + 1)
        data = document.read(source)
    except OSError as error:
        raise UserError(f"cannot read profile {path}: {error.strerror}") from None
    except document.Unreadable as error:
        raise UserError(f"{path}:{error.line}: {error}") from None
    if not isinstance(data, dict):
        raise UserError(f"{path}:1: a profile is a mapping with the keys version, name and owners")
    data, mistakes = inheritance.fill_in(data)
    if not (mistakes := mistakes or list(document.misshapen(data, Profile))):
        loaded = _loaded(path, source, data)
        if not (mistakes := [mistake for owner in loaded.owners for mistake in owner.mistakes]):
            return loaded
    raise UserError(_report(path, source, mistakes))


def load_builtin(path: Path) -> Loaded:
    """The tests have looked for mistakes in it, so each start need not."""
    source = path.read_bytes()
    return _loaded(path, source, inheritance.fill_in(cache.parsed(path.stem, source))[0])


def _loaded(path: Path, source: bytes, data: object) -> Loaded:
    profile = msgspec.convert(data, Profile)
    owners = [OwnerProfile(profile.name, spec, ("owners", i)) for i, spec in enumerate(profile.owners)]
    return Loaded(profile.name, profile.description, path, owners, source)


def files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.glob("[!.]*") if file.suffix in (".yaml", ".yml"))
    if not files:
        raise UserError(f"the profile folder {path} holds no .yaml file")
    return files


class Catalog:
    def __init__(self, paths: Iterable[Path] = (), only: Sequence[str] = (), follow: Sequence[str] = ()) -> None:
        """`follow` has kinds as kubectl spells them. What they mean is known only once a cluster or file has said."""
        self.to_follow = tuple(follow)
        self.is_narrowed = bool(only)
        self.served: dict[Kind, ServedKind] = {}
        """What `learn` was told."""
        own: dict[str, Loaded] = {}
        for loaded in (load(file) for path in paths for file in files_in(path)):
            if (earlier := own.setdefault(loaded.name, loaded)).path != loaded.path:
                raise UserError(f"{earlier.path} and {loaded.path} both define the profile {loaded.name}")
        builtin = {file.stem: file for file in files_in(BUILTIN)}
        names = list(own | builtin)
        for name in only:
            if name not in names:
                raise UserError(f"there is no profile named {name}; there are: {', '.join(sorted(names))}")
        # The user's come first: where two cover one object, the first has it.
        self.profiles = [own.get(name) or load_builtin(builtin[name]) for name in names if not only or name in only]
        self.owners = [owner for profile in self.profiles for owner in profile.owners]
        self.by_kind: dict[Kind, list[OwnerProfile]] = {}
        for owner in self.owners:
            for kind in owner.kinds:
                self.by_kind.setdefault(kind, []).append(owner)
        self.ignored_annotations = frozenset(key for owner in self.owners for key in owner.spec.ignore_annotations)
        self.looked_up = dict.fromkeys(
            owner.kind_of(part.kind, part.api_version)
            for owner in self.owners
            for part in (*owner.spec.objects.values(), *(rule.about for rule in owner.spec.findings), owner.spec.run_of)
            if part
        )
        self.kinds = list(dict.fromkeys([EVENT, *KNOWN, *self.by_kind, *self.looked_up]))
        """All that a diagnosis could ask for."""
        self.displaced = list(self._displacements(own))
        """A message for each kind that a user's profile takes from a built-in one of another name."""

    def has_profile(self, kind: Kind) -> bool:
        return any(not isinstance(each, ConventionalProfile) for each in self.by_kind.get(kind, ()))

    def read_as(self, kind: Kind) -> Kind:
        """The same kind in the version under which it is known already, if it is."""
        known = (each for each in (*self.kinds, *self.served) if each.name == kind.name)
        return next((each for each in known if group_of(each) == group_of(kind)), kind)

    def is_namespaced(self, kind: Kind) -> bool:
        return self.served[kind].namespaced if kind in self.served and kind not in KNOWN else rules_of(kind).namespaced

    def learn(self, served: Iterable[ServedKind]) -> None:
        """Takes the kinds of the cluster or files at hand."""
        versions = {(group_of(kind), kind.name): kind for kind in reversed([*self.kinds, *self.served])}
        for each in served:
            kind = versions.get((group_of(each.kind), each.kind.name), each.kind)
            self.served[kind] = each._replace(kind=kind)

    def siblings(self, kind: Kind) -> list[Kind]:
        """The kinds of its API group that a custom resource may own. With a limit, since some groups have hundreds."""
        group = group_of(kind)
        found = [each for each in self.served if group_of(each) == group] if "." in group else []
        alike = sorted(found, key=lambda each: (kind.name not in each.name, each.name))
        return [each for each in alike if self.is_namespaced(each) or not self.is_namespaced(kind)][:_MOST_SIBLINGS]

    def follow(self, kind: Kind) -> None:
        """Makes an owner of every object of the kind: under its profile, whatever its labels, or by the conventions."""
        profiles = self.by_kind.get(kind, [])
        if any(each.spec.select is True and not each.labels for each in profiles):
            return
        labelled = next((each for each in reversed(profiles) if each.spec.select is True), None)
        added: OwnerProfile = by_conventions(kind)
        if labelled:
            added = OwnerProfile(labelled.name, replace(labelled.spec, kind=kind.name, labels={}), ("owners", 0))
        # Two watches of one kind would not be in step.
        self.owners = [each for each in self.owners if not (each is labelled and each.kinds == [kind])] + [added]
        self.by_kind[kind] = [*(each for each in profiles if each in self.owners), added]
        self.kinds = list(dict.fromkeys([*self.kinds, kind, *self.siblings(kind)]))

    def _displacements(self, own: Mapping[str, Loaded]) -> Iterator[str]:
        for kind, owners in self.by_kind.items():
            for mine, built_in in itertools.product(owners, repeat=2):
                clash = any(built_in.spec.labels.get(key, value) != value for key, value in mine.labels)
                if mine.name in own and built_in.name not in own and not clash:
                    some = mine.labels or mine.spec.select is not True
                    yield (
                        f"The profile {mine.name} ({own[mine.name].path}) displaces the built-in profile "
                        f"{built_in.name} for {f'each {kind.name} that it selects' if some else f'every {kind.name}'}."
                    )
