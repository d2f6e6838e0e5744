"""What the answers of a CSI driver mean, as its sidecars quote them."""

import math
import re

from eventwatch.model.events import BREAK, EventSummary

_IN_PROGRESS = re.compile(r"code = (?:Aborted|DeadlineExceeded)|context deadline exceeded")
_OWN_FAULT = re.compile(r"code = (Unknown|ResourceExhausted|Internal|Unavailable|Unauthenticated|PermissionDenied)")


def in_progress(message: str) -> bool:
    """By the CSI specification, both answers mean that the work goes on and the call is to be repeated."""
    return bool(_IN_PROGRESS.search(message))


def keeps_failing(answers: EventSummary) -> bool:
    """An error keeps coming back between the answers "in progress", so those are only about attempts that fail."""
    began = min((span.first for span in answers.spans if in_progress(span.substance)), default=math.inf)
    errors = [span for span in answers.spans if span.last > began and not in_progress(span.substance)]
    # Retries back off, so an error is over once it has stayed away for twice as long as it had been coming.
    return any(answers.newest.observed - span.last < min(2 * (span.last - span.first), BREAK) for span in errors)


def drivers_fault(message: str) -> bool:
    """The storage system is at fault, not the request, so that others who use the driver meet the same."""
    return bool(_OWN_FAULT.search(message)) or in_progress(message)
