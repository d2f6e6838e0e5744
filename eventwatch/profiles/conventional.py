"""The profile of a kind that has none: an entry of conventions.yaml, with the kind filled in."""

from functools import cache
from pathlib import Path

import msgspec
import yaml
from msgspec.structs import replace

from eventwatch.kinds.registry import KNOWN
from eventwatch.model.objects import Kind
from eventwatch.profiles import inheritance
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.profiles.schema import Profile

TEMPLATES = Path(__file__).parent / "conventions.yaml"


class ConventionalProfile(OwnerProfile):
    """Nobody who knows the operator has written it, so it may not understand an object."""


@cache
def _templates() -> Profile:
    return msgspec.convert(inheritance.fill_in(yaml.load(TEMPLATES.read_bytes(), yaml.CSafeLoader))[0], Profile)


@cache
def by_conventions(kind: Kind) -> ConventionalProfile:
    owners = _templates().owners
    index = int(kind in KNOWN)
    for number, owner in enumerate(owners):
        if owner.api_version == kind.api_version and kind.name in (
            [owner.kind] if isinstance(owner.kind, str) else owner.kind
        ):
            index = number
    spec = replace(owners[index], api_version=kind.api_version, kind=kind.name)
    return ConventionalProfile(_templates().name, spec, ("owners", index))
