"""The lines that wait while nobody reads stdout."""

from eventwatch.diagnosis.ledger import Change
from eventwatch.report import stdout
from tests.report.test_active_alerts import finding


def printed_later(*changes):
    printed, congested = [], [True]
    reporter = stdout.LineReporter(printed.append, lambda: bool(congested))
    for reason, state, message in changes:
        reporter.changed(Change(None, finding(reason, message=message), state))
    reporter.drain()
    assert not printed
    congested.clear()
    reporter.drain()
    return [(each.finding.evidence.reason, each.state, each.finding.evidence.message) for each in printed]


def test_a_finding_is_printed_in_its_newest_words_and_ends_as_it_last_did():
    assert printed_later(
        ("Reworded", "open", "old"),
        ("Reworded", "ongoing", "new"),
        ("Brief", "open", "a"),
        ("Brief", "resolved", "a"),
        ("Back", "resolved", "a"),
        ("Back", "open", "b"),
    ) == [("Reworded", "open", "new"), ("Brief", "open", "a"), ("Brief", "resolved", "a"), ("Back", "open", "b")]


def test_only_lines_about_ended_findings_are_dropped_past_the_bound(monkeypatch):
    monkeypatch.setattr(stdout, "MOST_HELD", 2)
    brief = [(f"Brief{number}", state, "") for number in range(5) for state in ("open", "resolved")]
    assert printed_later(("Stays", "open", ""), *brief) == [("Stays", "open", ""), *brief[-2:]]
