"""The functions that are about no operator, and how a function is called."""

import re
from pathlib import Path

import pytest

from eventwatch.profiles.expressions import ExpressionError, Variables
from eventwatch.profiles.functions import FUNCTIONS
from eventwatch.profiles.language import Language

OPERATORS = Path(__file__).parents[3] / "docs/operators"
POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {
        "name": "a",
        "labels": {"run": "u2"},
        "ownerReferences": [{"apiVersion": "batch/v1", "kind": "Job", "name": "copy", "uid": "u1"}],
    },
    "spec": {
        "nodeName": "node-1",
        "volumes": [{"name": "tmp"}, {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
    },
    "status": {
        "phase": "Running",
        "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"}],
    },
}


def call(source):
    values = {"pod": POD, "pods": [POD], "none": [], "bare": {"metadata": {"name": "b", "uid": "u2"}}}
    language = Language(values)
    language.compile(source, "here")
    return Variables(language, values.__getitem__).value(source)


@pytest.mark.parametrize(
    ("source", "result"),
    [
        ("phaseOf(pod)", "Running"),
        ("phaseOf(bare)", ""),
        ("phasesOf(pods + [bare])", ["Running", ""]),
        ("nodeNames(pods + [bare])", ["node-1"]),
        ("names(pods)", ["a"]),
        ("claimNames(pods)", ["data"]),
        ("anyHealthy(pods)", True),
        ("anyHealthy(none)", False),
        ("ownerNamed(pod, ['Job'])", "copy"),
        ("ownerNamed(pod, ['DaemonSet'])", ""),
        ("belongsTo(pod, bare, 'run')", True),
        ("belongsTo(pod, bare, 'other')", False),
        ("belongsTo(pod, pod, 'other')", False),
        ("holds(pods, 'Ready')", True),
        ("holds(none, 'Ready')", False),
        ("changedAt(pod, 'Ready')", "2026-01-01T00:00:00Z"),
        ("changedAt(none, 'Ready')", ""),
        ("conditionsOf(pods)[0].object.name", "a"),
        ("conditionsOf(pod, [], ['Ready'])", []),
        ("conditionsOf(conditionsOf(pod), [], [], ['Ready'])[0].message", ""),
        ("newest(['2026-01-02T00:00:00Z', '', '2026-01-01T00:00:00Z'])", "2026-01-02T00:00:00Z"),
        ("newest(none)", ""),
        ("later('2026-01-01T23:00:00Z', '1h30m')", "2026-01-02T00:30:00Z"),
        ("later('', '1h')", ""),
        ("quantity('1Ki') + quantity(1) + quantity(0.5)", 1025.5),
        ("capture('pod a-1 failed', 'pod ([^ ]+)')", "a-1"),
        ("fromJson('[1]')", {}),
    ],
)
def test_a_function_gives_the_same_whether_python_or_cel_calls_it(source, result):
    through_cel = re.sub(r"\((pods?|none|bare)\b", r"(dyn(\1)", source, count=1)
    assert (call(source), call(through_cel)) == (result, result)


@pytest.mark.parametrize("source", ["names(pod)", "names([1])", "capture('a', '(')", "quantity('much')"])
def test_a_bad_argument_is_an_error_of_the_expression(source):
    with pytest.raises(ExpressionError, match=f"here: .*{source.partition('(')[0]}"):
        call(source)


def test_every_general_function_is_in_the_manual():
    manual = (Path(__file__).parents[3] / "docs/reference/profiles.md").read_text()
    general = [name for name in FUNCTIONS if not name.startswith(tuple(page.stem for page in OPERATORS.iterdir()))]
    assert general
    assert [name for name in general if f"`{name}(" not in manual] == []
