"""Cuts an object down to what a diagnosis can read, before it is written to a recording.

Masking cannot recognize every credential, so text that nothing reads is not written at all. A kind with a module keeps
the fields of its struct. A custom resource keeps those that the profiles or the conventions name.
"""

import re
from functools import cache
from typing import Any

import msgspec

from eventwatch.kinds.pod import Container
from eventwatch.kinds.registry import KNOWN, decoder
from eventwatch.model.events import EVENT, Event
from eventwatch.model.objects import Custom, Json, Kind, Obj
from eventwatch.model.text import MASK, mask
from eventwatch.profiles.catalog import Catalog
from eventwatch.profiles.field_names import FieldNames, kinds_read_by, read_by_engine, read_by_profile
from eventwatch.recording.scrub import is_credential_field, scrub_text

NEVER_RECORDED = ("Secret", "ConfigMap")

_OWN_ANNOTATIONS = "eventwatch/"
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_IDENTITY = ("name", "namespace", "uid")
_DEEPEST = 66
"""Decoding drops what is nested deeper."""
_OUTCOME = re.compile(
    r"(?i)\A(?:error|failure)|(?:phase|state|status|result|errors?|failure|message|reason|comments)\Z"
)
"""The fields near the top of a status that the conventions read."""
_NAME_MAP = re.compile(r"(?i)(?:labels|selector|mapping)\Z")
"""Maps whose keys and values are both names, which are compared as a whole."""
_HARMLESS = re.compile(r"|[Tt]rue|[Ff]alse|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.:+ -]*(?:Z|UTC)?")
_MEASURE = re.compile(r"[\d.]{1,20} ?(?:%|[KMGT]i?B?)|(?:[\d.]{1,12}[hms]){1,3}|\d{1,12} ?/ ?\d{1,12}|\d{1,5}")

Shape = dict[str, "Shape"] | None
"""The fields of a struct, or of each struct in a list. None for anything else."""


class ObjectFilter:
    def __init__(self, catalog: Catalog) -> None:
        self._ignored = catalog.ignored_annotations
        self._anywhere = FieldNames(annotation_starts={_OWN_ANNOTATIONS})
        self._by_kind: dict[tuple[str, str], FieldNames] = {}
        for folder in ("kinds", "diagnosis"):
            self._anywhere.add(read_by_engine(folder))
        for owner in catalog.owners:
            self._anywhere.add(names := read_by_profile(owner))
            for kind in kinds_read_by(owner):
                self._by_kind.setdefault(_in_any_version(kind), FieldNames()).add(names)

    def __call__(self, kind: Kind, obj: Json) -> Json:
        struct: type = Event if kind == EVENT else KNOWN[kind].struct if kind in KNOWN else Obj
        # The items of a built-in kind's list do not say what they are.
        kept: Json = self._of_struct(obj, _shape(struct)) | {"apiVersion": kind.api_version, "kind": kind.name}
        kept["metadata"] |= {key: obj["metadata"][key] for key in _IDENTITY if key in obj["metadata"]}
        return kept | self._of_custom(kind, obj) if struct is Obj and kind not in KNOWN else kept

    def field_names(self, kind: Kind) -> list[str] | None:
        """Those by which a custom resource is cut down. None for any other kind."""
        names = self._by_kind.get(_in_any_version(kind), FieldNames()).names
        return None if kind == EVENT or kind in KNOWN else sorted(name for name in names if name[0].islower())

    def _of_struct(self, value: Any, shape: Shape, key: str = "") -> Any:
        if isinstance(value, list):
            return [self._of_struct(item, shape, key) for item in value]
        if not isinstance(value, dict):
            return _masked(key, value)
        if key == "annotations":
            return {name: _masked("", text) for name, text in value.items() if self._reads_annotation(name)}
        if shape is None:
            # Look-ups go by labels, whatever they are called.
            return {name: self._of_struct(item, None, "" if key == "labels" else name) for name, item in value.items()}
        return {name: self._of_struct(item, shape[name], name) for name, item in value.items() if name in shape}

    def _reads_annotation(self, key: str) -> bool:
        return self._anywhere.has_annotation(key) and key != _LAST_APPLIED and key not in self._ignored

    def _of_custom(self, kind: Kind, obj: Json) -> Json:
        reader = _CustomFields(self._by_kind.get(_in_any_version(kind), FieldNames()))
        kept = {key: cut(obj[key]) for key, cut in (("spec", reader.spec), ("status", reader.status)) if key in obj}
        # All that is read of managedFields.
        decoded = decoder(kind, self._ignored)(msgspec.json.encode({"metadata": obj["metadata"]}))
        written = decoded.spec_written if isinstance(decoded, Custom) else None
        return kept | ({"specWritten": written} if written else {})


class _CustomFields:
    """A field that nothing reads keeps its name and loses its value, since an expression may test that it is set."""

    def __init__(self, names: FieldNames) -> None:
        self._names = names
        self._engine = read_by_engine("kinds")

    def spec(self, value: Any, key: str = "spec", depth: int = 0, *, below_unnamed: bool = False) -> Any:
        """Users put credentials here, so each name on the way to a value must be one that is read.

        The exception is one key that a profile cannot know: that of a section of the spec, or in a map of objects.
        """
        if depth > _DEEPEST or (below_unnamed and isinstance(value, list) and any(map(_is_nested, value))):
            return _emptied(value)
        if isinstance(value, list):
            return [self.spec(item, key, depth + 1, below_unnamed=below_unnamed) for item in value]
        if not isinstance(value, dict):
            return _masked(key, value)
        any_key = not below_unnamed and (depth == 0 or all(isinstance(item, dict) for item in value.values()))
        kept = {}
        for name, item in value.items():
            if key.lower().endswith("containers") and name not in (_shape(Container) or ()):
                # A template's containers keep no more than a Pod's, though `command` may mean more to a profile.
                kept[mask(name)] = _emptied(item)
            elif self._names.has_field(name) or (self._is_read_whole(key) and not _is_nested(item)):
                kept[mask(name)] = self.spec(item, name, depth + 1, below_unnamed=below_unnamed)
            elif isinstance(item, dict) and (any_key or key in self._names.maps):
                kept[mask(name)] = self.spec(item, "", depth + 1, below_unnamed=True)
            else:
                kept[mask(name)] = _emptied(item)
        return kept

    def status(self, value: Any, key: str = "status", parent: str = "", depth: int = 0, nesting: int = 0) -> Any:
        """Operators key a status by pod, volume or step at any depth, so a value's own name decides."""
        if nesting > _DEEPEST:
            return _emptied(value)
        if isinstance(value, list):
            return [self.status(item, key, parent, depth, nesting + 1) for item in value]
        if isinstance(value, dict):
            return {mask(name): self.status(item, name, key, depth + 1, nesting + 1) for name, item in value.items()}
        is_read = (
            self._names.has_field(key)
            or self._engine.has_field(key)
            or self._is_read_whole(parent)
            or (depth <= 2 and _OUTCOME.search(key))
        )
        return (
            _masked(key, value)
            if is_read or not isinstance(value, str) or _MEASURE.fullmatch(value)
            else _emptied(value)
        )

    def _is_read_whole(self, key: str) -> bool:
        return key in self._names.maps or bool(self._names.has_field(key) and _NAME_MAP.search(key))


def _masked(key: str, value: Any) -> Any:
    if is_credential_field(key):
        return _emptied(value)
    return scrub_text(value) if isinstance(value, str) else value


def _emptied(value: Any) -> Any:
    if _is_nested(value):
        return type(value)()
    harmless = value is None or isinstance(value, bool) or (isinstance(value, str) and _HARMLESS.fullmatch(value))
    return value if harmless else MASK


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict | list)


def _in_any_version(kind: Kind) -> tuple[str, str]:
    return kind.api_version.rpartition("/")[0], kind.name


@cache
def _shape(struct: type) -> Shape:
    return _shape_of(msgspec.inspect.type_info(struct))


def _shape_of(info: Any) -> Shape:
    if isinstance(info, msgspec.inspect.StructType):
        return {field.encode_name: _shape_of(field.type) for field in info.fields}
    inner = getattr(info, "types", None) or [each for each in [getattr(info, "item_type", None)] if each]
    return next((shape for shape in map(_shape_of, inner) if shape is not None), None)
