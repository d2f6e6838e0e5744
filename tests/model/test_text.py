import random
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventwatch.model.text import CUT, clean, cut, mask, printable, substance
from eventwatch.model.times import format_duration, parse_duration, parse_time

seeded = settings(max_examples=200, derandomize=True, database=None, deadline=None)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("request id: 1f0c6a52-83d4-4b17-9e60-5a2c7d41b8e3", "request id: c47a19be-5d02-4e63-8f91-abcdefabcdef"),
        ('pods "copy-b4w7q" is forbidden', '(combined from similar events): pods "copy-xkdzf" is forbidden'),
        ("0/2 nodes are available: 2 Insufficient cpu", "0/13 nodes are available: 13 Insufficient cpu"),
        ("back-off 10s restarting", "back-off 2m40s restarting"),
        ("gave up after 1.5s", "gave up after 2 minutes"),
        ("dial tcp 10.0.0.7:443: refused", "dial tcp 10.9.8.77:6443: refused"),
        ("at 2025-03-04T10:12:41Z it failed", "at 2026-11-30T23:00:09Z it failed"),
        ("volume vol-0f462fe4046adad48 is gone", "volume vol-fa3e71bd223f060 is gone"),
        ("RequestID: A1B2C3D4E5F6", "RequestID: 9Z8Y7X6W5V4U"),
        ("request id: deadbeefcafebabe", "request id: 0123456789abcdef"),
        ("stack at example.com/mover/copy.go:12", "stack at example.com/mover/copy.go:97"),
        ("waiting for pods: 250 left", "waiting for pods: 301 left"),
        ("request req-7 failed", "request req-19204 failed"),
        ("write /tmp/tmp.buaCG11M44/dump.gz: full", "write /tmp/tmp.kqzhwnEfpa/dump.gz: full"),
        (f"write /repo/data/5b/{'5b' * 32}: full", f"write /repo/data/eb/{'eb' * 32}: full"),
        ("a.txt: denied\nb/c: denied\nexit 1", "d.txt: denied\na.txt: denied\ne.db: denied\nexit 1"),
    ],
)
def test_ids_counts_durations_and_suffixes_are_no_substance(one, other):
    assert substance(one) == substance(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ('secret "keys" not found', 'secret "certs" not found'),
        ('storageclass "gp2" not found', 'storageclass "gp3" not found'),
        ("exited with code 1", "exited with code 137"),
        ("Got error: 1045: Access denied", "Got error: 1044: Access denied"),
        ("open /data/a: denied\nexit 1", "open /data/b: denied\nexit 1"),
        ("probe failed with statuscode: 500", "probe failed with statuscode: 503"),
        ("Insufficient cpu", "Insufficient memory"),
        ("unexpected status: 503", "unexpected status: 401"),
        ('{"status":503}', '{"status":401}'),
        ("StatusCode=503", "StatusCode=401"),
        ("expected status code 200, got 404", "expected status code 200, got 500"),
        ("googleapi: Error 403: no", "googleapi: Error 429: no"),
        ("HTTP/1.1 502", "HTTP/1.1 504"),
        ("rsync returned: 12", "rsync returned: 23"),
        ("api error InvalidAccessKeyId", "api error SignatureDoesNotMatch"),
        ('pull image "app:1.2.3": not found', 'pull image "app:1.2.4": not found'),
        ("pull image app:3f2a9c1d0: not found", "pull image app:77e01b2aa: not found"),
        ("quay.io/shop/app:20260101: not found", "quay.io/shop/app:20260102: not found"),
        ('image "10.0.0.1:5000/app:1" is gone', 'image "10.0.0.1:5000/app:2" is gone'),
        ("reading manifest 1.2.3 in quay.io/app", "reading manifest 1.2.4 in quay.io/app"),
    ],
)
def test_names_and_error_codes_are_substance(one, other):
    assert substance(one) != substance(other)


@pytest.mark.parametrize(
    "message",
    [
        "s3:https://AKIA1:hunter2@store.example.com/bucket",
        "postgres://admin:hunter2@db:5432/x",
        "rest:http://me:p@ss/hunter2@host/",
        "https://hunter2@git.example.com/repo",
        "GET https://store/x?sv=1&sig=hunter2&se=2",
        "https://store/x?X-Amz-Signature=hunter2",
        "RESTIC_PASSWORD=hunter2 is wrong",
        "AWS_SECRET_ACCESS_KEY: hunter2 was refused",
        "password: hunter2 was refused",
        "password = 'two words hunter2'",
        '{"apiKey": "hunter2", "user": "me"}',
        '{\\"token\\":\\"hunter2\\"}',
        "token: hunter2 has expired",
        "key=hunter2",
        "Authorization: Bearer hunter2",
        "mysql --password hunter2 -h db",
        "eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJodW50ZXIyIn0.hunter2",
        "-----BEGIN OPENSSH PRIVATE KEY-----\nb3Blbn\nhunter2\n-----END OPENSSH PRIVATE KEY-----",
    ],
)
def test_credentials_are_masked(message):
    assert "hunter2" not in mask(message)
    assert "***" in mask(message)


@pytest.mark.parametrize(
    "message",
    [
        'secret "keys" not found',
        "secret is missing field: RESTIC_PASSWORD",
        "wrong password or no key found",
        'failed to fetch token: serviceaccounts "mover" not found',
        "couldn't find key password in Secret shop/db",
        "error getting secret: not found",
        'Failed to pull image "registry.example.com:5000/mover@sha256:ab12": denied',
        'Head "https://registry.example.com:5000/v2/mover@sha256:ab12": denied',
    ],
)
def test_a_cause_that_only_mentions_a_secret_is_left_whole(message):
    assert mask(message) == message


@pytest.mark.parametrize("unit", ["password=", "://a:", '"', "key: ", "a1", "-----BEGIN PRIVATE KEY-----", "--a", "1."])
def test_a_megabyte_of_anything_is_cleaned_and_compared(unit):
    cleaned = clean(unit * (2**20 // len(unit)))
    assert len(cleaned) <= 7000
    assert len(substance(cleaned)) <= 7000


@seeded
@given(st.text(), st.integers(20, 60))
def test_a_cut_keeps_both_ends_and_is_marked(text, limit):
    result = cut(text, limit)
    if len(text) <= limit:
        assert result == text
    else:
        head, tail = result.split(CUT)
        assert len(result) <= limit
        assert (text[: len(head)], text[-len(tail) :]) == (head, tail)


CHAIN = "failed to back up: " + "error in step: " * 30
CAUSE = "open /repository/.shards: permission denied"
VOLUMES = " volumes=[" + " ".join(f"data-{n}" for n in range(3000)) + "]"


@pytest.mark.parametrize("limit", [300, 1000, 7000])
@pytest.mark.parametrize(
    "message",
    [
        CHAIN * 50 + CAUSE,
        CHAIN + VOLUMES + ": " + CAUSE,
        CHAIN + CAUSE + VOLUMES,
        "failed to back up:" + VOLUMES + ": " + CAUSE + VOLUMES,
        "failed to back up: " + "step: " * 20 + CAUSE + "\nerror: gave up" * 900,
    ],
    ids=["chain", "list before", "list after", "lists around", "first line"],
)
def test_the_cause_survives_a_cut(message, limit):
    for result in (cut(message, limit), cut(clean(message), limit)):
        assert len(result) <= limit
        assert result.startswith("failed to back up:")
        assert CAUSE in result


@seeded
@given(st.lists(st.sampled_from(["error ", "İ", "\n", "x" * 90, " "]), min_size=30).map("".join), st.integers(0, 900))
def test_a_cut_never_passes_its_limit(text, limit):
    assert len(cut(text, limit)) <= limit


@pytest.mark.parametrize(
    "template",
    [
        "UnauthorizedOperation: Encoded authorization failure message: {random} status code: 403",
        "https response error StatusCode: 403, HostID: {random}=, api error AccessDenied",
        '<Code>SlowDown</Code><HostId>{random}</HostId> {{"requestId":"{hex}"}}',
        'pods "volsync-rsync-tls-src-warehouse-inventory-postgres-primary{suffix}" is forbidden',
        'pods "web-{suffix}{suffix}-{suffix}" is forbidden',
        "read tcp [fd00:10:244::{hex}]:41732->[fd00::1]:443: connection reset by peer",
        "lookup db on fd00::{hex}: no such host",
    ],
)
def test_one_complaint_has_one_substance_whatever_ids_are_drawn(template):
    draw = random.Random(template)
    messages = [
        template.format(
            random="".join(draw.choices(string.ascii_letters + string.digits + "+/", k=draw.choice([20, 76, 600]))),
            suffix="".join(draw.choices("bcdfghjklmnpqrstvwxz2456789", k=5)),
            hex=f"{draw.getrandbits(draw.choice([4, 8, 16])):x}",
        )
        for _ in range(200)
    ]
    assert len(set(map(substance, messages))) == 1


@seeded
@given(st.text())
def test_printable_text_holds_no_control_character_but_the_newline(text):
    assert not any(c != "\n" and (c < " " or "\x7f" <= c <= "\x9f") for c in printable(text))


@pytest.mark.parametrize(
    ("text", "seconds"), [("0", 0), ("500ms", 0.5), ("90s", 90), ("1h30m", 5400), ("1.5d", 129600)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "10", "-1s", "ten minutes", "1e9s", "10 m"])
def test_a_duration_needs_a_number_and_a_unit(text):
    with pytest.raises(ValueError, match="not a duration"):
        parse_duration(text)


def test_a_duration_is_spelled_in_its_two_largest_units():
    assert [format_duration(s) for s in (-3, 45, 725, 10800, 187261)] == ["0s", "45s", "12m5s", "3h", "2d4h"]


@pytest.mark.parametrize("text", [None, "", "0001-01-01T00:00:00Z", "yesterday"])
def test_what_is_no_time_is_none(text):
    assert parse_time(text) is None
