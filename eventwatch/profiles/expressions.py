"""CEL, compiled once and evaluated lazily: a variable is worked out only when an evaluation stumbles over it."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from cel_expr_python import cel
from cel_expr_python.ext import ext_lists, ext_optional, ext_strings

from eventwatch.model.times import parse_time
from eventwatch.profiles.functions import FUNCTIONS

_STRING = r"""r?'(?:\\.|[^'\\])*'|r?"(?:\\.|[^"\\])*\""""
_NAME = re.compile(rf"{_STRING}|\.\??\s*\w+|(\b[A-Za-z_]\w*\b)(?!\s*\()")
_PLACEHOLDER = re.compile(rf"\$\{{((?:{_STRING}|[^{{}}'\"])*)\}}")
_UNBOUND = re.compile(r'No value with name "(\w+)"')
_ERROR = cel.Type.ERROR
_SMALL = 512
_MOST_OUTCOMES = 4096

Outcome = tuple[str, Any]
"""The variable that an evaluation needs next, or else its value."""


class ExpressionError(Exception):
    """An expression that does not compile, or fails on the objects at hand."""


class Program(NamedTuple):
    compiled: cel.Expression
    names: tuple[str, ...]
    place: str


def split_template(template: str) -> list[str]:
    """Literal text at even positions, expressions at odd ones."""
    pieces = _PLACEHOLDER.split(template)
    if any("${" in literal for literal in pieces[::2]):
        raise ExpressionError("a ${ is not closed; an expression with braces of its own belongs in a let")
    return pieces


class Language:
    """The expressions of one owner kind."""

    def __init__(self, variables: Iterable[str]) -> None:
        self.variables = frozenset(variables)
        self.programs: dict[str, Program] = {}
        self.templates: dict[str, list[str]] = {}
        self.outcomes: dict[tuple[object, ...], Outcome] = {}
        self.env = cel.NewEnv(
            variables=dict.fromkeys(self.variables, cel.Type.DYN),
            extensions=[ext_optional.ExtOptional(), ext_strings.ExtStrings(), ext_lists.ExtLists()],
            functions=FUNCTIONS,
        )

    def compile(self, source: str, place: str) -> Program:
        if source not in self.programs:
            try:
                compiled = self.env.compile(source)
            except RuntimeError as error:
                cause = re.sub(r"^.*?<input>:\S+ | \(in container.*| \[\w+\]$", "", str(error).splitlines()[0])
                raise ExpressionError(cause) from None
            names = tuple(sorted(self.variables.intersection(_NAME.findall(source))))
            self.programs[source] = Program(compiled, names, place)
        return self.programs[source]

    def compile_template(self, template: str, place: str) -> list[Program]:
        pieces = self.templates[template] = split_template(template)
        return [self.compile(source, place) for source in pieces[1::2]]

    def names(self, *sources: str | bool | None) -> set[str]:
        """The variables that these expressions and templates mention."""
        found: set[str] = set()
        for source in sources:
            if isinstance(source, str):
                for piece in [source] if source in self.programs else self.templates.get(source, [])[1::2]:
                    found.update(self.programs[piece].names if piece in self.programs else ())
        return found


class Variables:
    """The variables of one diagnosis. `resolve` gives a variable's value, or raises."""

    def __init__(self, language: Language, resolve: Callable[[str], Any]) -> None:
        self._language = language
        self._resolve = resolve
        self.values: dict[str, Any] = {}
        self._results: dict[str, Any] = {}
        self._encoded: dict[str, bytes] = {}
        self._activations: dict[tuple[str, ...], cel.Activation] = {}

    def close(self) -> None:
        """Frees what was converted now, not at the next garbage collection: `resolve` refers back to this."""
        self._activations.clear()
        self._results.clear()
        self.values.clear()
        del self._resolve

    def get(self, name: str) -> Any:
        if name not in self.values:
            self.values[name] = self._resolve(name)
        return self.values[name]

    def value(self, source: str | bool, given: Mapping[str, Any] | None = None) -> Any:
        if isinstance(source, bool):
            return source
        if source in self._results:
            return self._results[source]
        program = self._language.programs[source]
        local = {name: given[name] for name in program.names if name in given} if given else None
        if program.names == (source,):
            return local[source] if local else self.get(source)
        result = self._evaluate(program, local)
        if not local:
            self._results[source] = result
        return result

    def _evaluate(self, program: Program, local: Mapping[str, Any] | None) -> Any:
        outcomes = self._language.outcomes
        while True:
            key = None if local else self._key(program)
            if key is None or (outcome := outcomes.get(key)) is None:
                outcome = self._run(program, local)
                if key is not None:
                    if len(outcomes) >= _MOST_OUTCOMES:
                        outcomes.clear()
                    outcomes[key] = outcome
            needed, value = outcome
            if not needed:
                return value
            self.get(needed)

    def _key(self, program: Program) -> tuple[object, ...] | None:
        """The expression and all that it can see, if that is so little that other owners may well have the same."""
        key: list[object] = [program.compiled]
        for name in program.names:
            encoded = self._encoded.get(name)
            if encoded is None and name in self.values:
                encoded = self._encoded[name] = msgspec.json.encode(self.values[name])
            if encoded and len(encoded) > _SMALL:
                return None
            key.append(encoded)
        return tuple(key)

    def _run(self, program: Program, local: Mapping[str, Any] | None) -> Outcome:
        try:
            result = program.compiled.eval(self._activation(program, local))
            value = result.plain_value()
        except RuntimeError as error:
            optional = "Unimplemented type" in str(error)
            cause = "the result is an optional: end it with .orValue(...)" if optional else error
            raise ExpressionError(f"{program.place}: {cause}") from None
        # An error comes back as a string.
        if not isinstance(value, str) or result.type() != _ERROR:
            return "", value
        unbound = _UNBOUND.search(value)
        if not unbound or unbound[1] in self.values or unbound[1] not in program.names:
            raise ExpressionError(f"{program.place}: {value}")
        return unbound[1], None

    def _activation(self, program: Program, local: Mapping[str, Any] | None) -> cel.Activation:
        values = self.values
        known = tuple([name for name in program.names if name in values])
        if local:
            return self._language.env.Activation({**{name: values[name] for name in known}, **local})
        # An activation converts each value once, whole, and that is most of what an evaluation costs.
        if known not in self._activations:
            self._activations[known] = self._language.env.Activation({name: values[name] for name in known})
        return self._activations[known]

    def _typed(self, source: str | bool, given: Mapping[str, Any] | None, wanted: Any, words: str) -> Any:
        value = self.value(source, given)
        if not isinstance(value, wanted):
            place = self._language.programs[source].place if isinstance(source, str) else str(source).lower()
            raise ExpressionError(f"{place}: expected {words}, got {type(value).__name__}")
        return value

    def test(self, source: str | bool, given: Mapping[str, Any] | None = None) -> bool:
        return source if isinstance(source, bool) else bool(self._typed(source, given, bool, "true or false"))

    def items(self, source: str | bool) -> list[Any]:
        value = self._typed(source, None, (list, dict), "a list")
        return value if isinstance(value, list) else [value]

    def time(self, source: str | bool, given: Mapping[str, Any] | None = None) -> float | None:
        if source == "":
            return None
        value = self._typed(source, given, (str, datetime), "a timestamp, or '' for none")
        return value.timestamp() if isinstance(value, datetime) else parse_time(value)

    def text(self, template: str, given: Mapping[str, Any] | None = None) -> str:
        if "${" not in template:
            return template
        pieces = self._language.templates[template].copy()
        pieces[1::2] = [_spell(self.value(source, given)) for source in pieces[1::2]]
        return "".join(pieces)


def _spell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_spell, value))
    if isinstance(value, dict):
        return ", ".join(f"{key}={_spell(item)}" for key, item in sorted(value.items()))
    return str(value).lower() if isinstance(value, bool) else str(value)
