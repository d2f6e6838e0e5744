"""The profiles in force: the built-in ones, and the user's files."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import yaml

from eventwatch.kinds.registry import KNOWN
from eventwatch.model.errors import UserError
from eventwatch.model.events import EVENT
from eventwatch.model.objects import Kind
from eventwatch.profiles import document, inheritance
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.profiles.schema import Profile

BUILTIN = Path(__file__).parent / "builtin"


@dataclass(frozen=True)
class Loaded:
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
    return _loaded(path, source, inheritance.fill_in(yaml.load(source, yaml.CSafeLoader))[0])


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
    def __init__(self, paths: Iterable[Path] = (), only: Sequence[str] = ()) -> None:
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
        looked_up = (
            owner.kind_of(part.kind, part.api_version)
            for owner in self.owners
            for part in (*owner.spec.objects.values(), *(rule.about for rule in owner.spec.findings), owner.spec.run_of)
            if part
        )
        self.kinds = list(dict.fromkeys([EVENT, *KNOWN, *self.by_kind, *looked_up]))
        """All that a diagnosis could ask for."""
        self.displaced = list(self._displacements(own))
        """A message for each kind that a user's profile takes from a built-in one of another name."""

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
