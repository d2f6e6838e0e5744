"""The profiles in force: the built-in ones, and the user's files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import yaml

from eventwatch.model.errors import UserError
from eventwatch.model.objects import Kind
from eventwatch.profiles import document
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.profiles.schema import Profile

BUILTIN = Path(__file__).parent / "builtin"


@dataclass(frozen=True)
class Loaded:
    name: str
    description: str
    path: Path
    owners: list[OwnerProfile]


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
    if not (mistakes := list(document.misshapen(data, Profile))):
        profile = msgspec.convert(data, Profile)
        owners = [OwnerProfile(profile.name, spec, ("owners", i)) for i, spec in enumerate(profile.owners)]
        if not (mistakes := [mistake for owner in owners for mistake in owner.mistakes]):
            return Loaded(profile.name, profile.description, path, owners)
    root = yaml.compose(source, yaml.CSafeLoader)
    placed = sorted((document.line_of(root, where), document.spell(where), cause) for where, cause in mistakes)
    raise UserError("\n".join(f"{path}:{line}: {place or 'profile'}: {cause}" for line, place, cause in placed))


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
        self.profiles = [own.get(name) or load(builtin[name]) for name in names if not only or name in only]
        self.owners = [owner for profile in self.profiles for owner in profile.owners]
        self.by_kind: dict[Kind, list[OwnerProfile]] = {}
        for owner in self.owners:
            for kind in owner.kinds:
                self.by_kind.setdefault(kind, []).append(owner)
        self.ignored_annotations = frozenset(key for owner in self.owners for key in owner.spec.ignore_annotations)
