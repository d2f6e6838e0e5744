"""Fields, checks, fromConditions, like and common do what their long forms do, and their mistakes have a line."""

import re

import pytest

from eventwatch.model.errors import UserError
from eventwatch.profiles.catalog import load
from tests.support.builders.kubernetes import condition, manifest
from tests.support.world import World

PROFILE = """\
version: 1
name: copier
common:
  fields:
    target: owner.spec.target
owners:
  - apiVersion: example.com/v1
    kind: Copy
    active: true
    fields:
      size: owner.spec.size or 0
    objects:
      store: {kind: Store, name: "${target}"}
      worker: {kind: Pod, namespaces: "['a', 'b']"}
      helper: {like: worker, what: helper Pod}
    findings:
      - fromConditions: {categories: [Critical], except: [Retrying]}
      - fromConditions: {of: store, status: "False", types: [Ready]}
        reason: StoreDown
    checks:
      TooBig:
        when: size > 10
        about: {like: store}
        message: ${size} is too much for ${target}.
  - {like: Copy, kind: Move}
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "copier.yaml").write_text(PROFILE)
    return tmp_path / "copier.yaml"


def found(path, kind="Copy", store=(), **fields):
    objects = [
        manifest(f"{kind}/shop/a", "example.com/v1", **fields),
        manifest("Store/shop/s3", "example.com/v1", status={"conditions": list(store)}),
    ]
    world = World(profiles=[path])
    lines = world.act({"objects": objects}) + world.wait(120)
    return {(line["eventReason"], line["objectKind"], line["eventMessage"]) for line in lines}


def test_an_owner_with_no_spec_or_status_gives_no_finding_and_no_error(path):
    assert found(path) == set()


@pytest.mark.parametrize("kind", ["Copy", "Move"])
def test_a_check_reads_own_and_common_fields(path, kind):
    assert found(path, kind, spec={"size": 11, "target": "s3"}) == {("TooBig", "Store", "11 is too much for s3.")}


def test_the_conditions_that_match_are_findings_about_the_object_that_has_them(path):
    conditions = [
        condition("NoKey", category="Critical", message="The key is gone."),
        condition("Retrying", category="Critical"),
        condition("Slow", category="Warn"),
        condition("Full", False, category="Critical"),
    ]
    store = [condition("Ready", False, message="No route."), condition("Synced", False)]
    assert found(path, store=store, spec={"target": "s3"}, status={"conditions": conditions}) == {
        ("NoKey", "Copy", "The key is gone."),
        ("StoreDown", "Store", "No route."),
    }


def test_a_look_up_has_all_of_the_one_that_it_is_like(path):
    helper = load(path).owners[0].spec.objects["helper"]
    assert (helper.kind, helper.what, helper.for_each, helper.namespace) == (
        "Pod",
        "helper Pod",
        "['a', 'b']",
        "${each}",
    )


@pytest.mark.parametrize("word", ["fields", "checks", "like", "common", "names", "newest", "phaseOf", "or"])
def test_a_new_word_of_the_format_can_still_name_a_let(path, word):
    rule = f'{{reason: Named, when: "{word} == 3 && ({word} + {word} == 6)", message: "${{{word}}}"}}'
    head = PROFILE[: PROFILE.index("    fields:\n      size")]
    path.write_text(f'{head}    let: {{{word}: "1 + 2"}}\n    findings: [{rule}]\n')
    assert found(path) == {("Named", "Copy", "3")}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("owner.spec.target", "ownr.spec.target", r"5: common.fields.target: .*did you mean owner\?"),
        ("size or 0", "size + 1", r"11: owners\[0\].fields.size: a field is a path"),
        ("    objects:", "    let: {size: '1'}\n    objects:", "11: .*size is defined twice"),
        ("like: worker", "like: workr", r"15: .*helper.like: there is no workr above this; did you mean worker\?"),
        ("like: Copy", "like: Move", "25: .*there is no Move above this"),
        ("like: store", "like: [store]", "23: .*about"),
        ("['a', 'b']", "spaces", "14: .*worker.namespaces: undeclared reference to 'spaces'"),
        ("kind: Pod,", "kind: Pod, namespace: a,", "14: .*namespaces does not go with namespace"),
        ("of: store", "of: stor", r"18: .*fromConditions.of: .*did you mean store\?"),
        ("reason: StoreDown", "forEach: store", "19: .*fromConditions does not go with forEach"),
        ("size > 10", "owner.spec.size or 0 > 10", "22: .*checks.TooBig.when: .*parentheses"),
        ("size > 10", "size > 10 or size < 0", r"22: .*for either, write \|\|"),
        ("size > 10", "store.exists(s, (s.full or false))", "22: .*the loop's variable s"),
        ("size > 10", "holds(owner)", "22: .*holds does not take that number of arguments"),
        ("        message: ${size}", "        slot: ${size}", "21: .*message is missing"),
        ("  fields:\n    target: owner.spec.target", "  objects: 3", "4: common.objects: Expected object"),
    ],
)
def test_a_mistake_is_named_where_it_was_written(path, old, new, expected):
    path.write_text(PROFILE.replace(old, new))
    with pytest.raises(UserError) as raised:
        load(path)
    assert re.match(expected, str(raised.value).removeprefix(f"{path}:"))
