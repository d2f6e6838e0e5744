"""Notices a backup tool that has no profile, by the names of its kinds."""

import re
from collections.abc import Iterable

from eventwatch.model.objects import Kind
from eventwatch.model.text import listing
from eventwatch.profiles.catalog import Catalog

_BACKUP_KIND = re.compile("backup|snapshot(schedule|polic)", re.IGNORECASE)


def _group(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def other_tools(served: Iterable[Kind], catalog: Catalog) -> str:
    """A sentence that names their API groups, or '' if there is none."""
    known = {
        group
        for profile in catalog.owners
        if (data := profile.spec.data) and data.backup is not False
        for group in (_group(profile.spec.api_version), *data.api_groups)
    }
    groups = sorted({_group(kind.api_version) for kind in served if _BACKUP_KIND.search(kind.name)} - known)
    return f"A backup tool with no profile is installed, and may cover it: {listing(groups)}." if groups else ""
