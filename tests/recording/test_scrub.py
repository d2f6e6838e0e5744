"""A recording's text hides all that a finding would."""

import json

import pytest

from eventwatch.profiles.logs import TextReader
from eventwatch.recording.scrub import LogScrubber, scrub_text
from tests.model.test_masking import HIDDEN, KEPT

SECRET = "q7Zx0pL2vB9nK4mW"
BARE = "swordfish"
CONTAINER = {"name": "c", "env": [{"name": "ANYTHING", "value": BARE}]}


def recorded(log):
    return "\n".join(map(LogScrubber(), log.split("\n")))


@pytest.mark.parametrize("template", HIDDEN)
def test_what_a_finding_hides_is_hidden_in_a_plain_line_and_in_a_json_one(template):
    text = template.replace("⏎", "\n").replace("§", SECRET)
    assert SECRET not in recorded(text)
    line = json.loads(recorded(json.dumps({"error": text, "name": "restart"})))
    assert SECRET not in line["error"]
    assert line["name"] == "restart"


@pytest.mark.parametrize("text", KEPT)
def test_a_cause_that_only_mentions_a_credential_is_left_whole(text):
    assert recorded(text) == text


@pytest.mark.parametrize(
    "fields",
    [
        {"argv": ["mysqldump", f"-p{SECRET}"]},
        {"run": ["kopia", "--password", SECRET]},
        {"setting": {"name": "DB_PASSWORD", "value": SECRET}},
        {"secret": SECRET},
        {"token": 73019284756102938},
        {"password": f'{SECRET}\\", "two', "note": f"password={SECRET}\\"},
        {"containers": [CONTAINER]},
        {"pod": {"metadata": {"annotations": {"a": BARE}}, "spec": {"containers": [{"args": [BARE]}]}}},
    ],
)
def test_a_structured_line_is_still_json_once_masked(fields):
    head = "2026-01-01T00:00:00Z\tERROR\tfailed\t"
    line = recorded(head + json.dumps(fields | {"name": "restart"}))
    assert not any(secret in line for secret in (SECRET, BARE, "73019284756102938"))
    assert json.loads(line.removeprefix(head))["name"] == "restart"


def test_the_quote_of_a_recorded_log_is_that_of_the_live_one():
    log = f'{{"level":"error","error":"denied","password":"{SECRET}"}}\nerror: \x1b[36mtoken\x1b[0m={SECRET}\n'
    assert SECRET not in recorded(log)
    assert TextReader()(recorded(log)) == TextReader()(log)


@pytest.mark.parametrize("key", ["RSA PRIVATE KEY", "PGP PRIVATE KEY BLOCK"])
def test_a_private_key_is_hidden_over_all_its_lines_and_no_further(key):
    lines = recorded(f"-----BEGIN {key}-----\n{BARE}\n-----END {key}-----\nok").split("\n")
    assert lines[1:] == ["***", f"-----END {key}-----", "ok"]


def test_json_that_is_nested_too_deep_to_parse_is_masked_as_text():
    assert SECRET not in scrub_text('{"a":' * 5000 + f'{{"password":"{SECRET}"}}' + "}" * 5000)
