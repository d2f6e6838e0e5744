"""Finds the reads in an expression's text, and rewrites it so that CEL asks for each with `_read(number)`."""

import ast
import re
from collections.abc import Set
from typing import Any, NamedTuple

from eventwatch.profiles.functions import FUNCTIONS
from eventwatch.profiles.reads import Call, ExpressionError, Name, Paths, Read, Selection

_WORD = r"[A-Za-z_]\w*+"
_STRING = (
    r"[bB]?(?:[rR](?:'''[\s\S]*?'''|\"\"\"[\s\S]*?\"\"\"|'[^']*'|\"[^\"]*\")"
    r"|'''(?:\\.|[^\\])*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\"|'(?:\\.|[^'\\])*'|\"(?:\\.|[^\"\\])*\")"
)
_QUOTED = r"""r?'(?:\\.|[^'\\])*'|r?"(?:\\.|[^"\\])*\""""
_PLACEHOLDER = re.compile(rf"\$\{{((?:{_QUOTED}|[^{{}}'\"])*)\}}")

_PLAIN_TEXT = r"""(?:'[^'\\\n\0]*'|"[^"\\\n\0]*")"""
_LITERAL = rf"(?:{_PLAIN_TEXT}|-?(?:0|[1-9]\d{{0,17}})|true|false|\{{\}}|\[(?:{_PLAIN_TEXT}(?:,\s*{_PLAIN_TEXT})*)?\])"
_STEP = rf"\.({_WORD})|\[({_PLAIN_TEXT}|-?(?:0|[1-9]\d*)|{_WORD})\]"
_PATH = rf"(?!(?:true|false)\b){_WORD}(?:{_STEP})*"
_PATHS = re.compile(rf"\s*(?P<paths>{_PATH}(?:\s+or\s+{_PATH})*)(?:\s+or\s+(?P<default>{_LITERAL}))?\s*")
_ARGUMENT = rf"{_LITERAL}(?!\w)|{_WORD}"
_ARGUMENTS = re.compile(rf"\(\s*(?:{_ARGUMENT})(?:,\s*(?:{_ARGUMENT}))*\s*\)")
_CEL_STEP = re.compile(rf"\s*\.\??({_WORD})(?!\s*\()|\[\??(0|{_PLAIN_TEXT})\]")
_TOKEN = re.compile(
    rf"(?P<skip>\s+|//.*)|{_STRING}|`[^`]*`|\d\w*|(?:lists\.range|strings\.quote)(?=\()"
    rf"|\.\s*(?:all|exists|exists_one|filter|map|optMap|optFlatMap|sortBy)\s*\(\s*(?P<loop>{_WORD})"
    rf"|(?P<member>\.\s*\??\s*{_WORD})|(?P<word>{_WORD})(?P<called>(?=\s*\())?|."
)


class Parsed(NamedTuple):
    reads: tuple[Read, ...]
    to_check: str
    """Plain CEL with the expression's own names, for the compiler to find mistakes in."""
    to_run: str
    """Empty if the expression is nothing but its one read."""


def split_template(template: str) -> list[str]:
    """Literal text at even positions, expressions at odd ones."""
    pieces = _PLACEHOLDER.split(template)
    if any("${" in literal for literal in pieces[::2]):
        raise ExpressionError("a ${ is not closed; an expression with braces of its own belongs in a let")
    return pieces


def with_default(path: str) -> str | None:
    """A field as an expression, or None if it is no path."""
    match = _PATHS.fullmatch(path)
    return match and (path if match["default"] else f"{path} or ''")


def parse(source: str, variables: Set[str]) -> Parsed:
    if (match := _PATHS.fullmatch(source)) and (read := _paths(match)):
        return Parsed((read,), _mention(read), "")
    reads: dict[str, Read] = {}
    to_check, to_run = "", ""
    loops: list[str] = []  # for each open bracket, the loop variable that it brings, if any
    at, previous = 0, "("
    while token := _TOKEN.match(source, at):
        at, read, checked = token.end(), None, None
        # A dot with nothing before it names a variable, even one that a loop's hides.
        rooted = token["member"] and (previous[-1] in "([{,:?!&|=<>+-*/%" or previous == "in")
        word = token["member"].lstrip(". ") if rooted else token["word"]
        if token["called"] is not None:
            if word in FUNCTIONS and (arguments := _ARGUMENTS.match(source, at)):
                call = _call(word, arguments[0])
                if call.names <= variables and call.names.isdisjoint(loops):
                    read, at = call, arguments.end()
        elif previous == "(" and (match := _PATHS.match(source, token.start())) and (paths := _paths(match)):
            if hidden := paths.names.intersection(loops):
                raise ExpressionError(f"a path with `or` cannot use the loop's variable {min(hidden)}: use .orValue()")
            if not source.startswith(")", match.end()):
                raise ExpressionError(f"put {match[0].strip()} in parentheses of its own")
            read, at, checked = paths, match.end(), _mention(paths)
        elif word in variables and (rooted or word not in loops):
            read = _selection(word, source, at)
        elif word == "or":
            raise ExpressionError("`or` gives a path its default, as in (owner.spec.size or 0); for either, write ||")
        elif token["loop"] or token[0] in "([{":
            loops.append(token["loop"] or "")
        elif token[0] in ")]}" and loops:
            loops.pop()
        spelt = source[token.start() : at]
        previous = previous if token["skip"] else spelt
        to_check += checked or spelt
        if read:
            reads.setdefault(read.text, read)
            number = list(reads).index(read.text)
            spelt = f"({number} in _held ? _held[{number}] : _read({number}))" if any(loops) else f"_read({number})"
        to_run += spelt
    return Parsed(tuple(reads.values()), to_check, "" if to_run.strip() == "_read(0)" else to_run)


def _term(text: str) -> Any:
    if text in ("true", "false"):
        return text == "true"
    return Name(text) if text.isidentifier() else ast.literal_eval(text)


def _names(terms: tuple[Any, ...]) -> frozenset[str]:
    return frozenset(term.name for term in terms if isinstance(term, Name))


def _mention(read: Read) -> str:
    return f"dyn([{', '.join(sorted(read.names))}])"


def _paths(match: re.Match[str]) -> Read | None:
    """None for one path with no default, which is CEL's own and fails if it is absent."""
    paths = []
    for path in re.finditer(rf"(?:^|\s+or\s+)({_WORD})((?:{_STEP})*)", match["paths"]):
        paths.append((path[1], tuple(name or _term(index) for name, index in re.findall(_STEP, path[2]))))
    if len(paths) == 1 and not match["default"]:
        return None
    names = frozenset(name for root, steps in paths for name in (root, *_names(steps)))
    return Read(match[0].strip(), names, Paths(tuple(paths), _term(match["default"] or "''")).value)


def _call(name: str, arguments: str) -> Read:
    terms = tuple(_term(argument) for argument in re.findall(_ARGUMENT, arguments))
    return Read(name + arguments, _names(terms), Call(FUNCTIONS[name], terms).value)


def _selection(root: str, source: str, at: int) -> Read:
    steps = []
    while step := _CEL_STEP.match(source, at):
        steps.append(step[1] or _term(step[2]))
        at = step.end()
    only_size = source.startswith(".size()", at)
    return Read(f"{root}{steps}{only_size}", frozenset([root]), Selection(root, tuple(steps), only_size).value)
