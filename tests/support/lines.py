"""Short forms of printed lines, to compare with what a test expects."""

from tests.support import matching


def only(lines, **matcher):
    """The one line that the matcher picks. Without a matcher, there must be one line."""
    (line,) = matching.select(lines, matcher)
    return line


def finding(lines, reason=None, state="open"):
    """The one line in that state: of all, or of that reason."""
    return only(lines, findingState=state, **({"eventReason": reason} if reason else {}))


def reasons(lines, state="open"):
    return sorted(line["eventReason"] for line in lines if line.get("findingState") == state)


def told(lines):
    """Each line in brief: "open FailedMount", "recovered FailedMount"."""
    return [f"{line.get('resolution') or line['findingState']} {line['eventReason']}" for line in lines]


def said(lines, *keys):
    """The values of these keys in each line; by default its reason and its object's name."""
    return [tuple(line.get(key) for key in keys or ("eventReason", "objectName")) for line in lines]
