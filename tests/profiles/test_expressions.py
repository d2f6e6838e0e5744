"""What an expression gives, and what it looks up, follow from the cluster alone."""

import random

import pytest
from cel_expr_python import cel
from cel_expr_python.ext import ext_lists, ext_optional, ext_strings

from eventwatch.model.view import NotKnown, Unknown
from eventwatch.profiles.expressions import ExpressionError, Variables
from eventwatch.profiles.language import LOCALS, Language


def scope_of(language, values):
    """Variables over these values, and the list of those that are asked for."""
    asked = []

    def resolve(name):
        asked.append(name)
        if isinstance(values[name], Unknown):
            raise NotKnown(values[name])
        if isinstance(values[name], Exception):
            raise values[name]
        return values[name]

    return Variables(language, resolve), asked


def outcome(scope, source):
    try:
        return scope.value(source)
    except NotKnown as unknown:
        return unknown.why
    except ExpressionError:
        return ExpressionError


def evaluate(source, **values):
    language = Language(values)
    language.compile(source, "here")
    scope, asked = scope_of(language, values)
    return outcome(scope, source), asked


@pytest.mark.parametrize(
    ("source", "result", "asked"),
    [
        ("no && pods.size() > 0", False, ["no"]),
        ("pods.size() > 0 || yes", True, ["pods"]),
        ("yes ? 1 : pods.size()", 1, ["yes"]),
        ("[].exists(p, p in pods)", False, []),
        ("[1].map(pods, pods + 1) + pods", [2, 7], ["pods"]),
        ("[1].map(pods, .pods[0])", [7], ["pods"]),
        ("'pods' + r'\\d' + '''no'''  // yes", "pods\\dno", []),
        ("forbidden.size() > 0 || yes", True, ["forbidden", "yes"]),
        ("forbidden.size() > 0 || no", Unknown.UNREADABLE, ["forbidden", "no"]),
        ("forbidden[?0].name.orValue('')", Unknown.UNREADABLE, ["forbidden"]),
        ("forbidden[0].name or ''", Unknown.UNREADABLE, ["forbidden"]),
        ("forbidden.size() > 0 || loading.size() > 0", Unknown.LOADING, ["forbidden", "loading"]),
        ("pods[3] > 0 || loading.size() > 0", Unknown.LOADING, ["pods", "loading"]),
        ("pods[0] or forbidden[0]", 7, ["pods"]),
    ],
)
def test_only_what_is_reached_is_looked_up_and_only_what_is_needed_can_spoil_it(source, result, asked):
    values = {"yes": True, "no": False, "pods": [7], "forbidden": Unknown.UNREADABLE, "loading": Unknown.LOADING}
    assert evaluate(source, **values) == (result, asked)


@pytest.mark.parametrize(
    ("source", "result"),
    [
        ("o.spec.size or 5", 0),
        ("o.spec.on or true", False),
        ("o.spec.empty or 'none'", "none"),
        ("o.spec.size.deeper or []", []),
        ("o.status.phase or o.spec.name", "a"),
        ("o.status.phase or o.status.reason", ""),
        ("o.items[-1] or 0", 2),
        ("o.items[2] or -1", -1),
        ("o['a.b/c or d'] or ''", "label"),
        ("o.spec[key] or ''", "a"),
        ("(o.spec.absent or 2) + (o.items or []).size()", 4),
        ("size(o.spec.absent or 'abc')", 3),
        ("o.spec.absent", ExpressionError),
    ],
)
def test_a_path_gives_its_default_only_for_nothing_or_empty_text(source, result):
    owner = {"spec": {"size": 0, "on": False, "empty": "", "name": "a"}, "items": [1, 2], "a.b/c or d": "label"}
    assert evaluate(source, o=owner, key="name")[0] == result


@pytest.mark.parametrize(
    ("value", "size"), [("", 0), ("data", 4), ("d\u00e9j\u00e0\U0001f4be", 5), ([7, 8], 2), ({"a": 1}, 1)]
)
def test_a_value_of_which_only_the_size_is_read_has_its_own_size(value, size):
    assert evaluate("x.size() + 0", x=value)[0] == size


def test_a_loop_over_a_large_value_gives_the_right_result_and_looks_up_once():
    pods = {f"pod-{n}": {"n": n} for n in range(300)}
    assert evaluate("pods.filter(p, pods[p].n == last)", pods=pods, last=299) == (["pod-299"], ["pods", "last"])


def test_a_fault_of_the_program_is_not_passed_over_like_an_error_of_the_expression():
    with pytest.raises(ZeroDivisionError):
        evaluate("broken || true", broken=ZeroDivisionError())


def test_a_variable_that_is_set_later_is_not_remembered_as_unknown():
    language = Language(["phase"])
    language.compile("phase == 'A'", "here")
    scope, _ = scope_of(language, {"phase": Unknown.UNREADABLE})
    assert outcome(scope, "phase == 'A'") is Unknown.UNREADABLE
    scope.values["phase"] = "A"
    assert scope.test("phase == 'A'")


def test_each_element_gets_its_own_result():
    language = Language(LOCALS)
    language.compile("each + each", "here")
    scope, _ = scope_of(language, {})
    assert [repr(scope.value("each + each", {"each": each})) for each in (1, "1", 1.0, 1)] == ["2", "'11'", "2.0", "2"]


VALUES = {
    "flag": [True, False],
    "map": [{}, {"a": {}}, {"a": {"b": 1}, "c": 2}, {"a": 5}],
    "list": [[], [{"a": 1}], [{"c": 2}, {"a": 1}], [{"a": 2, "c": "x" * 600}] * 5],
}
TERMS = [
    "flag{}",
    "has(map{}.a)",
    "has(map{}.a.b)",
    "map{}.?a.b.orValue(0) == 1",
    "map{}['c'] == 2",
    "list{}.size() > 1",
    "list{}[?0].a.hasValue()",
    "list{}[0].a == 1",
    "list{}.exists(x, x.a == 1 && flag{})",
    "list{}.all(flag0, flag0 in list{})",
]
NAMES = [f"{kind}{n}" for kind in VALUES for n in range(2)]


def expression(rng, depth=3):
    if not depth or rng.random() < 0.2:
        return rng.choice(TERMS).format(rng.randrange(2), rng.randrange(2))
    form = rng.choice(["({} && {})", "({} || {})", "!({})", "({} ? {} : {})"])
    return form.format(*(expression(rng, depth - 1) for _ in range(3)))


def compiled(sources):
    language = Language(NAMES)
    for source in sources:
        language.compile(source, "here")
    return language


@pytest.mark.parametrize("seed", range(10))
def test_neither_the_order_of_evaluation_nor_earlier_owners_change_a_result_or_its_look_ups(seed):
    rng = random.Random(seed)
    sources = [expression(rng) for _ in range(8)]
    used, unused = compiled(sources), compiled(sources)
    for _ in range(20):
        values = {name: rng.choice([*VALUES[name[:-1]] * 3, Unknown.UNREADABLE, Unknown.LOADING]) for name in NAMES}
        alone = {}
        for source in sources:
            unused.outcomes.clear()
            scope, asked = scope_of(unused, values)
            alone[source] = outcome(scope, source), set(asked)
        for _ in range(3):
            scope, asked = scope_of(used, values)
            expected = set()
            for source in rng.sample(sources, len(sources)):
                expected |= alone[source][1]
                assert (outcome(scope, source), set(asked)) == (alone[source][0], expected), source


@pytest.mark.parametrize("seed", range(10))
def test_a_result_is_that_of_plain_cel_with_every_variable_bound(seed):
    rng = random.Random(seed)
    extensions = [ext_optional.ExtOptional(), ext_strings.ExtStrings(), ext_lists.ExtLists()]
    env = cel.NewEnv(variables=dict.fromkeys(NAMES, cel.Type.DYN), extensions=extensions)
    plain = {source: env.compile(source) for source in (expression(rng) for _ in range(8))}
    language = compiled(plain)
    for _ in range(20):
        values = {name: rng.choice(VALUES[name[:-1]]) for name in NAMES}
        scope, _ = scope_of(language, values)
        for source, program in plain.items():
            result = program.eval(data=values)
            expected = ExpressionError if result.type() == cel.Type.ERROR else result.plain_value()
            assert outcome(scope, source) == expected, source
