"""The LogQL of docs/guides/shipping.md, against Grafana's grammar and the line's schema."""

import json
import re
from pathlib import Path

import pytest

from tests.deploy import manual, tools

QUERIES = manual.examples("shipping.md", "logql")


@pytest.mark.heavy
def test_every_query_parses() -> None:
    broken = '{app="eventwatch"} | json | ownerName=="db" |'
    script, queries = Path(__file__).with_name("logql.mjs"), [broken, *QUERIES.values()]
    control, *errors = json.loads(tools.run("node", script, input=json.dumps(queries), cwd=tools.logql_parser()))
    assert control
    assert QUERIES
    assert dict(zip(QUERIES, errors, strict=True)) == {question: [] for question in QUERIES}


@pytest.mark.parametrize("query", QUERIES.values(), ids=[question.split("?")[0].strip() for question in QUERIES])
def test_a_query_names_only_keys_and_labels_that_exist(query: str) -> None:
    keys = json.loads((tools.DEPLOY / "line.schema.json").read_text())["properties"]
    labels = re.search(r"label_keep \{\s*values = (.*)", (tools.DEPLOY / "logs" / "config.alloy").read_text())[1]
    known = {*keys, *json.loads(labels), "migMigration", "__error__", *re.findall(r"(\w+)=`", query)}
    named = {*re.findall(r"(\w+)(?:=~|!=|=)\"", query), *re.findall(r"[{ ]\.(\w+)", query)}
    named |= {name for group in re.findall(r"by \((.*?)\)", query) for name in group.split(", ")}
    assert named
    assert named <= known
