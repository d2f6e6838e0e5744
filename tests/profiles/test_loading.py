"""A profile file as people save it loads; each mistake in one is named with its file, line and place."""

import re

import pytest

from eventwatch.model.errors import UserError
from eventwatch.profiles.catalog import Catalog, load
from tests.support.builders.kubernetes import manifest
from tests.support.lines import only
from tests.support.world import World

GOOD = """\
# A comment.
version: 1
name: copier
owners:
  - apiVersion: example.com/v1
    kind: Copy
    active: "true"
    objects:
      worker: {kind: Pod, ownedBy: owner}
    phases:
      - name: Copying
        waitsOn: [worker]
"""


@pytest.fixture
def file(tmp_path):
    def write(content, name="copier.yaml"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def mistakes(path):
    with pytest.raises(UserError) as raised:
        load(path)
    return str(raised.value).replace(str(path), "FILE").splitlines()


@pytest.mark.parametrize(
    "content",
    [
        GOOD.replace("\n", "\r\n").encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        "---\n" + GOOD.rstrip(),
        GOOD.replace('"true"', "true"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(file, content):
    assert load(file(content)).owners[0].spec.phases == load(file(GOOD, "clean.yaml")).owners[0].spec.phases


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("version: 1", "version: 2", "FILE:2: version: 2 is not one of: 1"),
        ("waitsOn:", "waitOn:", r"FILE:12: owners\[0\].phases\[0\].waitOn: unknown key; did you mean waitsOn\?"),
        ("[worker]", "[workr]", r"FILE:12: .*workr is not among the objects; did you mean worker\?"),
        ('"true"', '"ownr.x"', r"FILE:7: owners\[0\].active: undeclared reference to 'ownr.x'; did you mean owner\?"),
        ('"true"', '"owner.x &&"', "FILE:7: .*Syntax error"),
        ('"true"', "! has(owner.status)", "FILE:7: YAML takes a leading ! for a tag"),
        ('"true"', '"item.x"', "FILE:7: .*item has no value here"),
        ('"true"', "\"phase == 'x'\"", "FILE:10: .*phase depends on itself"),
        ("kind: Pod", "kind: Secret", "FILE:9: .*a profile cannot read Secrets"),
        ("kind: Pod", "kind: Pod, cluster: source", "FILE:9: .*source is not among the clusters"),
        ("kind: Pod", "kind: Pod, labels: {ready: True}", "FILE:9: .*Expected str, got bool; put it in quotes"),
        ("kind: Pod", 'kind: Pod, name: "${owner"', r"FILE:9: .*a \$\{ is not closed"),
        ("    objects:", "    tags: {service: x}\n    objects:", "FILE:8: .*service is taken"),
        ("    objects:", "    tags: {eventReason: x}\n    objects:", "FILE:8: .*eventReason is taken"),
        ("    objects:", "    let: {a: b, b: a}\n    objects:", "FILE:8: .*a depends on itself"),
        ("    objects:", "    kind: Other\n    objects:", "FILE:8: the key kind appears twice"),
        ("name: Copying", "name: Copying\n        stallAfter: soon", "FILE:12: .*'soon' is not a duration"),
        ("[worker]", "", "FILE:12: .*waitsOn: it has no value"),
        ("    kind: Copy\n", "", r"FILE:5: owners\[0\]: kind is missing"),
        ("    kind: Copy\n", "\tkind: Copy\n", "FILE:6: not valid YAML"),
    ],
)
def test_a_mistake_is_named_with_its_line(file, old, new, expected):
    assert re.match(expected, mistakes(file(GOOD.replace(old, new)))[0])


def test_every_mistake_is_named_not_only_the_first(file):
    assert len(mistakes(file(GOOD.replace("waitsOn", "waits").replace("ownedBy", "owned")))) == 2
    assert len(mistakes(file(GOOD.replace("[worker]", "[x]").replace('"true"', '"y"')))) == 2


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 25)
)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (GOOD + "#" * 300_000, "larger than 256 KiB"),
        ("[" * 40 + "]" * 40, "nested more than 32 deep"),
        ("a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 99)), "nested more than 32 deep"),
        (BOMB, "more than 50000 values"),
        ("a: &a [*a]", "contains itself"),
        ("", "a profile is a mapping"),
        (b"\xff\x00\x89PNG", "not valid YAML"),
        ("when: 2026-13-45", "not valid YAML"),
    ],
    ids=range(8),
)
def test_what_is_past_a_limit_or_no_profile_is_refused(file, content, cause):
    (mistake,) = mistakes(file(content))
    assert cause in mistake


def test_a_users_profile_adds_to_the_built_in_ones_or_replaces_the_one_of_its_name(file):
    builtin = {profile.name for profile in Catalog().profiles}
    assert {profile.name for profile in Catalog([file(GOOD).parent]).profiles} == builtin | {"copier"}
    (replaced,) = Catalog([file(GOOD.replace("copier", "job"))], ["job"]).profiles
    assert [kind.name for kind in replaced.owners[0].kinds] == ["Copy"]


@pytest.mark.parametrize(
    ("expression", "cause"),
    [("owner.spec.size > 1", "not found"), ("owner.?spec.size", "orValue"), ("owner.metadata.name", "true or false")],
)
def test_an_expression_that_fails_on_one_owner_is_an_error_and_not_true(file, expression, cause):
    rule = f'    findings:\n      - {{reason: Big, message: too big, when: "{expression}"}}\n'
    rule += "      - {reason: Always, message: the other rules go on}\n"
    world = World(profiles=[file(GOOD + rule)], strict=False)
    assert only(world.act({"objects": [manifest("Copy/shop/a", "example.com/v1")]}))["eventReason"] == "Always"
    (error,) = world.diagnosis("a").errors
    assert error.startswith("owners[0].findings[0].when: ")
    assert cause in error
