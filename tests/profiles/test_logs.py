from eventwatch.profiles.logs import TextReader, ZapReader


def test_only_the_error_lines_are_kept_each_substance_once():
    log = "copying\nerror: retry 1 failed\nerror: retry 2 failed\n\x1b[31mFatal: disk full\x1b[0m\nerrors: 0\nbye\n"
    assert TextReader()(log) == [{"message": "error: retry 2 failed\nFatal: disk full"}]


def test_without_error_lines_the_last_ones_are_kept():
    assert TextReader()("\n".join("abcdefghij")) == [{"message": "e\nf\ng\nh\ni\nj"}]
    assert TextReader()("") == []


def test_a_profiles_pattern_wins_and_brings_the_lines_after_it():
    log = "trace: launch = -1 (error)\ntool: error: no appliance\nbecause: not permitted\ntrace: close\n"
    assert TextReader("tool: error:", 1)(log) == [{"message": "tool: error: no appliance\nbecause: not permitted"}]


def test_a_private_key_is_gone_before_lines_are_picked():
    log = "-----BEGIN RSA PRIVATE KEY-----\n" + "hunter2\n" * 20 + "-----END RSA PRIVATE KEY-----\n"
    assert "hunter2" not in str(TextReader()(log))


def test_zap_gives_only_the_named_text_fields_and_skips_what_it_cannot_parse():
    reader = ZapReader((("name", "tidy"),), (("error", ("error",)), ("pod", ("Pod", "Pod.name"))), 0)
    log = (
        '2026-01-01T00:00:00Z\tERROR\tNo\t{"name": "tidy", "error": "no", "Pod": {"name": "a", "env": "hunter2"}}\n'
        '2026-01-01T00:00:01Z\tERROR\tCut short\t{"name": "tidy", "Pod": {"env": "hunter2\n'
    )
    assert reader(log) == [{"message": "No", "error": "no", "pod": "a", "time": "2026-01-01T00:00:00Z", "later": 1}]
