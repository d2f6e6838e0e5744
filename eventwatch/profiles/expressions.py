"""Evaluates a profile's expressions for one diagnosis.

CEL goes from left to right and asks for a variable when it reaches it. So an expression's result, and what it looks
up, follow from the cluster alone. A variable that cannot be had is an error to CEL, which `||`, `&&`, `all` and
`exists` pass over if the rest decides the result.
"""

import hashlib
import marshal
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

import msgspec

from eventwatch.model.times import parse_time
from eventwatch.model.view import NotKnown, Unknown
from eventwatch.profiles.functions import BadArgument
from eventwatch.profiles.language import LOCALS, Language, Outcome, Program
from eventwatch.profiles.reads import ExpressionError, Get, Read

__all__ = ["ExpressionError", "Variables"]

_SMALL = 512
_MOST_OUTCOMES = 4096
_READ_FAILED = "a read has failed"


class _Answer(msgspec.Struct):
    value: Any
    key: bytes | str | bool | None
    """Equal for equal values. None if the value cannot be part of a key."""
    large: bool = False
    error: Exception | None = None


_TRUE, _FALSE = _Answer(True, True), _Answer(False, False)


def _answer_of(value: Any) -> _Answer:
    if isinstance(value, bool):
        return _TRUE if value else _FALSE
    if isinstance(value, str) and len(value) < 32:
        return _Answer(value, value)
    try:
        # Unlike JSON, this tells 1 from '1' as a map's key. Version 2 does not depend on which objects are shared.
        encoded = marshal.dumps(value, 2)
    except ValueError:
        return _Answer(value, None)
    key = encoded if len(encoded) < 32 else hashlib.sha256(encoded).digest()
    return _Answer(value, key, len(encoded) > _SMALL)


def _run(program: Program, answers: dict[int, _Answer], answer: Callable[[Read], _Answer]) -> Any:
    """Has CEL evaluate the program, and adds what it reads to `answers`, in order."""
    held: dict[int, Any] = {}
    handed: dict[int, int] = {}
    again = False

    def read(number: int) -> Any:
        nonlocal again
        if again:
            raise ExpressionError(_READ_FAILED)
        if number not in answers:
            answers[number] = answer(program.reads[number])
        value, _, large, error = msgspec.structs.astuple(answers[number])
        handed[number] = handed.get(number, 0) + 1
        # CEL converts a value each time it is handed one. If a loop keeps asking, start again with it converted once.
        if large and handed[number] > 3 and number not in held:
            held[number], again = value, True
        if error or again:
            raise ExpressionError(_READ_FAILED)
        return value

    while True:
        again, result, failure = False, None, None
        try:
            result = program.run(read, held.copy())
        except ExpressionError as error:
            failure = error
        errors = [each.error for each in answers.values() if each.error]
        if bug := next((each for each in errors if not isinstance(each, NotKnown | ExpressionError)), None):
            raise bug
        if again:
            continue
        if not failure:
            return result
        # What is not known might have decided the result, and what is loading may yet.
        if unknown := [each for each in errors if isinstance(each, NotKnown)]:
            raise next((each for each in unknown if each.why is Unknown.LOADING), unknown[0])
        raise errors[0] if errors and _READ_FAILED in str(failure) else failure


class Variables:
    """The variables of one diagnosis. `resolve` gives a variable's value, or raises."""

    def __init__(self, language: Language, resolve: Callable[[str], Any]) -> None:
        self._language = language
        self._resolve = resolve
        self.values: dict[str, Any] = {}
        self._results: dict[str, Any] = {}
        self._answers: dict[str, _Answer] = {}
        self._failures: dict[str, Exception] = {}
        self._depth = 0

    def close(self) -> None:
        """Frees the values now, not at the next garbage collection: `resolve` refers back to this."""
        self._answers.clear()
        self._results.clear()
        self.values.clear()
        del self._resolve

    def get(self, name: str) -> Any:
        if name not in self.values:
            if name in self._failures:
                raise self._failures[name]
            self._depth += 1
            try:
                self.values[name] = self._resolve(name)
            except (NotKnown, ExpressionError) as error:
                self._failures[name] = error
                raise
            finally:
                # A failure is kept only while the variable that met it is worked out: the phase is set later on.
                self._depth -= 1
                if not self._depth:
                    self._failures.clear()
        return self.values[name]

    def value(self, source: str | bool, given: Mapping[str, Any] | None = None) -> Any:
        if isinstance(source, bool):
            return source
        if source in self._results:
            return self._results[source]
        program = self._language.programs[source]
        get: Get = self.get
        if given and program.is_local:
            get = lambda name: given[name] if name in given else self.get(name)  # noqa: E731
        if program.is_one_read:
            try:
                result = program.reads[0].value(get)
            except BadArgument as error:
                raise ExpressionError(f"{program.place}: {error}") from None
        elif not (program.path and isinstance(result := program.path(get), str | bool)):
            result = self._evaluate(program, get)
        if not program.is_local:
            self._results[source] = result
        return result

    def _evaluate(self, program: Program, get: Get) -> Any:
        """An evaluation that reads the same values as an earlier one takes the same way, so CEL is not needed."""
        outcomes, known = self._language.outcomes, self._answers
        answers: dict[int, _Answer] = {}
        outcome = outcomes.get(program)
        while outcome:
            if (number := outcome.next_read) is None:
                return outcome.result
            read = program.reads[number]
            answer = answers[number] = known.get(read.text) or self._answer(program, read, get)
            outcome = outcomes.get((outcome, answer.key))
        result = _run(program, answers, lambda read: known.get(read.text) or self._answer(program, read, get))
        if len(outcomes) >= _MOST_OUTCOMES:
            outcomes.clear()
        key: object = program
        for number, answer in answers.items():
            outcome = outcomes.setdefault(key, Outcome(number))
            if answer.key is None:
                return result
            key = outcome, answer.key
        if not _answer_of(result).large:
            outcomes[key] = Outcome(None, result)
        return result

    def _answer(self, program: Program, read: Read, get: Get) -> _Answer:
        try:
            answer = _answer_of(read.value(get))
        except BadArgument as error:
            return _Answer(None, None, error=ExpressionError(f"{program.place}: {error}"))
        except Exception as error:  # CEL would turn any exception into text, so `_run` raises it afterwards.
            return _Answer(None, None, error=error)
        if not program.is_local or read.names.isdisjoint(LOCALS):
            self._answers[read.text] = answer
        return answer

    def _typed(self, source: str | bool, given: Mapping[str, Any] | None, wanted: Any, words: str) -> Any:
        value = self.value(source, given)
        if not isinstance(value, wanted):
            place = self._language.programs[source].place if isinstance(source, str) else str(source).lower()
            raise ExpressionError(f"{place}: expected {words}, got {type(value).__name__}")
        return value

    def test(self, source: str | bool, given: Mapping[str, Any] | None = None) -> bool:
        if isinstance(source, bool):
            return source
        value = self.value(source, given)
        return value if isinstance(value, bool) else bool(self._typed(source, given, bool, "true or false"))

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
