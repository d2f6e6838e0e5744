"""What the answers of a CSI driver mean, as its sidecars quote them."""

import re

_IN_PROGRESS = re.compile(r"code = (?:Aborted|DeadlineExceeded)|context deadline exceeded")
_OWN_FAULT = re.compile(r"code = (Unknown|ResourceExhausted|Internal|Unavailable|Unauthenticated|PermissionDenied)")


def in_progress(message: str) -> bool:
    """By the CSI specification, both answers mean that the work goes on and the call is to be repeated."""
    return bool(_IN_PROGRESS.search(message))


def drivers_fault(message: str) -> bool:
    """The storage system is at fault, not the request, so that others who use the driver meet the same."""
    return bool(_OWN_FAULT.search(message)) or in_progress(message)
