"""Turns one owner of a profile into something that can be evaluated, and finds the mistakes of meaning in it."""

import re
import typing
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

import msgspec

from eventwatch.kinds.registry import KNOWN
from eventwatch.model.evidence import Wait
from eventwatch.model.objects import Kind, Obj
from eventwatch.model.times import parse_duration
from eventwatch.profiles.document import Mistake, Where, fields_of, required_part, spell, suggest
from eventwatch.profiles.language import LOCALS, Language
from eventwatch.profiles.reads import ExpressionError
from eventwatch.profiles.schema import Lookup, OwnerSpec, Syntax
from eventwatch.profiles.shorthand import Expansion
from eventwatch.profiles.syntax import split_template

_BY_NAME = {kind.name: kind for kind in KNOWN}
GLOBALS = ("owner", "phase", "readLogs")
_CEL_WORDS = "as break const continue else false for function if import in let loop namespace null package return"
_CEL_TYPES = "true var void while bool bytes double dyn int list map null_type optional string type uint"
_RESERVED = {*GLOBALS, *LOCALS, *_CEL_WORDS.split(), *_CEL_TYPES.split()}

_LINE_KEYS = "level ts time logger msg schemaVersion resolution evidenceType phase phaseDescription waitingSeconds"
_SHIPPERS_KEYS = (
    "clusterRole pod error event source destination container volume host service log rule file url user labels tags "
    "message type stream kubernetes cluster namespace job app agent client cloud data device dns ecs email group http "
    "network observer orchestrator organization package process registry related server span threat tls trace "
    "transaction vulnerability"
)
_TAKEN_TAG = re.compile(
    "|".join([*_LINE_KEYS.split(), *_SHIPPERS_KEYS.split(), r"(finding|owner|object|event)[A-Z].*"])
)


def patience(text: str) -> Wait | float:
    return {"default": Wait.PATIENCE, "stall": Wait.STALL}.get(text) or parse_duration(text or "0")


@cache
def _type_arguments(type_: Any, *, many: bool = False) -> tuple[Any, ...]:
    type_ = required_part(type_)
    if typing.get_origin(type_) is typing.Union:  # One, or a list of them.
        type_ = typing.get_args(type_)[many]
    return typing.get_args(type_)


def _marked(value: Any, type_: Any, where: Where) -> Iterator[tuple[Where, str, Syntax]]:
    """Every piece of text that the schema marks with a Syntax."""
    if isinstance(value, msgspec.Struct):
        for key, field in fields_of(type(value)).items():
            if (item := getattr(value, field.name)) != field.default:
                yield from _marked(item, field.type, (*where, key))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _marked(item, _type_arguments(type_)[1], (*where, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _marked(item, _type_arguments(type_, many=True)[0], (*where, index))
    elif isinstance(value, str) and (arguments := _type_arguments(type_)) and isinstance(arguments[-1], Syntax):
        yield where, value, arguments[-1]


def _mentions(language: Language, text: str, syntax: Syntax) -> set[str]:
    """The variables that a piece of text names."""
    match syntax.kind:
        case "expression":
            return language.names(text)
        case "template":
            return language.names(*language.expressions_in(text))
    return {text} if syntax.kind == "lookup" else set()


class _Compiled(typing.NamedTuple):
    language: Language
    texts: list[tuple[Where, str, Syntax]]
    """Those that have compiled."""
    mistakes: list[Mistake]


class OwnerProfile:
    """What a profile says about one or more owner kinds.

    Its expressions are compiled when they or its mistakes are first asked for: most clusters have few of the kinds.
    """

    def __init__(self, profile: str, spec: OwnerSpec, where: Where) -> None:
        self.name = profile
        self._expansion = Expansion(spec)
        self.spec = spec = self._expansion.spec
        self.logger = spec.logger or profile
        self.kinds = [Kind(spec.api_version, k) for k in ([spec.kind] if isinstance(spec.kind, str) else spec.kind)]
        self.labels = tuple(sorted(spec.labels.items()))
        self._where = where
        self._defined = {
            name: (section, name)
            for section, names in (("let", spec.let), ("objects", spec.objects), ("logs", spec.logs))
            for name in names
        }
        self._valid = [name for name in self._defined if re.fullmatch("[A-Za-z]\\w*", name) and name not in _RESERVED]
        self._reaches: dict[str | bool, set[str]] = {}
        self._directly: dict[str, set[str]] = {}

    @cached_property
    def language(self) -> Language:
        return self._compiled.language

    @cached_property
    def mistakes(self) -> list[Mistake]:
        self._compiled = self._compile(check=True)
        found = [*self._expansion.mistakes, *self._names(), *self._compiled.mistakes, *self._meaning(), *self._order()]
        return [Mistake(self.written_at(at), cause) for at, cause in found]

    def expressions(self) -> Iterator[tuple[Where, str]]:
        """Each expression, those within texts too, with its place in `spec`."""
        for where, text, syntax in _marked(self.spec, OwnerSpec, ()):
            if syntax.kind in ("expression", "template"):
                yield from (
                    (where, each) for each in ([text] if syntax.kind == "expression" else split_template(text)[1::2])
                )

    def written_at(self, where: Where) -> Where:
        """The place in the profile that a part of `spec` comes from."""
        return (*self._where, *self._expansion.origin(where))

    def kind_of(self, name: str, api_version: str = "") -> Kind:
        """Without an apiVersion, a kind is one that has a module, or else one of the owner's own group."""
        return Kind(api_version, name) if api_version else _BY_NAME.get(name) or Kind(self.spec.api_version, name)

    def covers(self, obj: Obj) -> bool:
        labels = obj.metadata.labels
        return obj.type in self.kinds and all(labels.get(key) == value for key, value in self.labels)

    def reaches(self, source: str | bool) -> set[str]:
        """The variables that an expression may need, at any remove."""
        if source not in self._reaches:
            self._reaches[source] = self._closure(self.language.names(source))
        return self._reaches[source]

    def _needs(self, *prefix: str | int) -> set[str]:
        # These fields are evaluated on what a look-up has found, not in order to find it.
        later = ("slot", "part", "absent", "required", "healthy", "working", "evidence", "missing", "progress", "tags")
        return {
            name
            for where, text, syntax in self._compiled.texts
            if where[: len(prefix)] == prefix and not (where[0] == "objects" and where[2] in later)
            if not (where[0] == "logs" and where[2] in ("where", "about", "reason", "message", "bypassed", "tags"))
            for name in _mentions(self._compiled.language, text, syntax)
        }

    def _direct(self, name: str) -> set[str]:
        if name not in self._directly:
            self._directly[name] = self._mentioned_by(name)
        return self._directly[name]

    def _mentioned_by(self, name: str) -> set[str]:
        if name == "phase":
            choosing = [self._needs("phases", i, k) for i in range(len(self.spec.phases)) for k in ("when", "until")]
            return self._needs("phase").union(self._needs("active"), self._needs("failed"), *choosing)
        if name not in self._defined:
            return set()
        lookup = self.spec.objects.get(name)
        return self._needs(*self._defined[name]) | (self._needs("clusters", lookup.cluster) if lookup else set())

    def _closure(self, names: set[str]) -> set[str]:
        reached: set[str] = set()
        while names:
            reached |= names
            names = {needed for name in names for needed in self._direct(name)} - reached
        return reached

    def _names(self) -> Iterator[Mistake]:
        spec = self.spec
        for name, where in self._defined.items():
            if name not in self._valid:
                yield Mistake(where, f"{name} cannot be a variable: use letters and digits, and no word of CEL's")
            elif sum(name in section for section in (spec.let, spec.objects, spec.logs)) > 1:
                yield Mistake(where, f"{name} is defined twice")
        for tag in spec.tags:
            if not re.fullmatch("[a-z][A-Za-z0-9]{0,39}", tag):
                yield Mistake(("tags", tag), "a tag's name is up to 40 letters and digits, the first in lower case")
            elif _TAKEN_TAG.fullmatch(tag):
                yield Mistake(("tags", tag), f"{tag} is taken by the line itself or clashes in log stores")
        if len(spec.tags) > 8:
            yield Mistake(("tags",), "a line has room for 8 tags")

    @cached_property
    def _compiled(self) -> _Compiled:
        """A user's profile is checked as it is loaded, and a built-in one by the tests."""
        return self._compile(check=False)

    def _compile(self, *, check: bool) -> _Compiled:
        language = Language([*GLOBALS, *LOCALS, *self._valid], check=check)
        _, texts, mistakes = compiled = _Compiled(language, [], [])
        for where, text, syntax in _marked(self.spec, OwnerSpec, ()):
            if not check and syntax.kind == "pattern":
                continue
            try:
                self._compile_one(language, text, syntax, spell(self.written_at(where)))
            except (ExpressionError, ValueError, re.error) as error:
                unknown = re.search("undeclared reference to '(\\w+)", str(error))
                mistakes.append(Mistake(where, f"{error}{suggest(unknown[1], language.variables) if unknown else ''}"))
                continue
            texts.append((where, text, syntax))
            if check:
                for name in sorted(_mentions(language, text, syntax).intersection(LOCALS) - set(syntax.given)):
                    mistakes.append(Mistake(where, f"{name} has no value here"))
        return compiled

    def _compile_one(self, language: Language, text: str, syntax: Syntax, place: str) -> None:
        match syntax.kind:
            case "expression":
                language.compile(text, place)
            case "template":
                language.compile_template(text, place)
            case "duration":
                parse_duration(text)
            case "patience":
                patience(text)
            case "pattern":
                re.compile(text)
            case "lookup":
                if text != "owner" and text not in self.spec.objects:
                    raise ValueError(f"{text} is not among the objects{suggest(text, self.spec.objects)}")

    def _meaning(self) -> Iterator[Mistake]:
        spec = self.spec
        if not re.fullmatch(r"([a-z0-9.-]+/)?v\w+", spec.api_version):
            yield Mistake(("apiVersion",), f"{spec.api_version!r} is not of the form group/version")
        for kind in self.kinds:
            yield from _refused(kind, ("kind",))
        for name, lookup in spec.objects.items():
            yield from self._lookup(lookup, ("objects", name))
        for name, log in spec.logs.items():
            if log.for_each == "" and "each" in self._needs("logs", name):
                yield Mistake(("logs", name), "each has no value without forEach")
            if not log.format and (log.revision or log.repeat):
                yield Mistake(("logs", name), "a log with no format is followed, and needs no revision or repeat")
        if spec.schedule and not (spec.schedule.cron or spec.schedule.next):
            yield Mistake(("schedule",), "it needs cron, or the operator's own next time as next")
        for index, phase in enumerate(spec.phases):
            if not (phase.name or spec.phase):
                yield Mistake(("phases", index), "it needs a name, since the owner has no phase of its own")
            if phase.own and not spec.phase:
                yield Mistake(("phases", index, "own"), "the owner has no phase of its own: set its phase")
        for index, rule in enumerate(spec.findings):
            if rule.about and rule.about.cluster and rule.about.cluster not in spec.clusters:
                yield Mistake(("findings", index, "about", "cluster"), "that side is not among the clusters")
            if rule.for_each == "" and "each" in self._needs("findings", index):
                yield Mistake(("findings", index), "each has no value without forEach")
        for index, condition in enumerate(spec.conditions):
            if condition.shows != "causes" and not re.fullmatch("eventwatch/[A-Z][A-Za-z0-9]{0,62}", condition.type):
                yield Mistake(
                    ("conditions", index, "type"), "a condition that eventwatch adds is named eventwatch/Name"
                )

    def _lookup(self, lookup: Lookup, where: Where) -> Iterator[Mistake]:
        yield from _refused(self.kind_of(lookup.kind, lookup.api_version), (*where, "kind"))
        if lookup.cluster and lookup.cluster not in self.spec.clusters:
            yield Mistake((*where, "cluster"), f"{lookup.cluster} is not among the clusters")
        if lookup.missing and lookup.name is None:
            yield Mistake((*where, "missing"), "only a look-up by name can be missing")
        if lookup.mounts is not None and (lookup.owned_by or lookup.kind != "Pod"):
            yield Mistake((*where, "mounts"), "mounts is for Pods, and does not go with ownedBy")
        if lookup.for_each == "" and "each" in self._needs(*where):
            yield Mistake(where, "each has no value without forEach")

    def _order(self) -> Iterator[Mistake]:
        for name, where in {**self._defined, "phase": ("phases",)}.items():
            if name in self._closure(self._direct(name)):
                yield Mistake(where, f"{name} depends on itself")
        if self._closure(self._needs("select")) - {"owner", *self.spec.let}:
            yield Mistake(("select",), "select can look only at the owner")
        if "phase" in self._closure(self._needs("start")):
            yield Mistake(("start",), "the start cannot depend on the phase")


def _refused(kind: Kind, where: Where) -> Iterator[Mistake]:
    if kind.name in ("Secret", "ConfigMap", "Event"):
        yield Mistake(where, f"a profile cannot read {kind.name}s")
    elif not re.fullmatch("[A-Z][A-Za-z0-9]*", kind.name):
        yield Mistake(where, f"{kind.name!r} is not a kind: spell it as a manifest does, such as Pod")
