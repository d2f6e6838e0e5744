"""Functions for K8up's profile."""

import re

from eventwatch.model.objects import Json
from eventwatch.model.selectors import selects
from eventwatch.model.text import listing
from eventwatch.profiles.functions.conditions import changed_at, condition, holds
from eventwatch.profiles.functions.objects import claim_names, owner_named, phase_of
from eventwatch.profiles.functions.plain import Functions, dig

_ANNOTATION = "k8up.io/backup"
_TRUE = ("1", "t", "T", "true", "True", "TRUE")
_EXCLUSIVE = ("Check", "Prune", "Restore")
"""While one of these runs, no other run starts on its repository."""
_NEEDS_IT_ALONE = ("Check", "Prune")
_UNREAD_FILE = re.compile(r"(.+) during (?:scan|archival)\b")
_MOST_QUOTED = 3
_HISTORY_LIMITS = ("keepJobs", "successfulJobsHistoryLimit", "failedJobsHistoryLimit")


def _repository(run: Json) -> list[str]:
    stores = dig(run, "spec", "backend", default={})
    return [
        str(dig(stores, kind, key)).rstrip("/")
        for kind in ("s3", "gcs", "azure", "swift", "b2", "rest", "local")
        for key in ("endpoint", "bucket", "container", "path", "url", "mountPath")
    ]


def k8up_holds_up(running: Json, waiting: Json) -> bool:
    """Whether a run can keep another from starting. Runs of one kind do so under the operator's concurrency limit."""
    excludes = running["kind"] in (*_EXCLUSIVE, waiting["kind"]) or waiting["kind"] in _NEEDS_IT_ALONE
    return excludes and _repository(running) == _repository(waiting)


def k8up_cron(schedule: Json, job_type: str) -> str:
    """The cron for that type of run, such as `backup`. That of `@daily-random` and the like is in the status."""
    cron = str(dig(schedule, "spec", job_type, "schedule"))
    if not cron.endswith("-random"):
        return cron
    generated = dig(schedule, "status", "effectiveSchedules", default=[])
    return next((dig(each, "generatedSchedule") for each in generated if each.get("jobType") == job_type), "")


def k8up_other_crons(schedule: Json, runs: list[Json]) -> list[Json]:
    """Its crons besides that of its backups, for `schedule.others`. `runs` are those of all the namespace's Schedules.

    Those Schedules share one history limit, so the runs of one may have displaced all of another's.
    """
    meta, crons = schedule["metadata"], []
    since = schedule.get("specWritten") or (_created(schedule) if meta.get("generation", 1) == 1 else "")
    for job_type in ("check", "prune", "archive", "restore"):
        spec = dig(schedule, "spec", job_type, default={})
        if not spec or any(0 in (spec.get(key), schedule["spec"].get(key)) for key in _HISTORY_LIMITS):
            continue
        of_type = [run for run in runs if run["kind"].lower() == job_type]
        own = [run for run in of_type if owner_named(run, ["Schedule"]) == meta["name"]]
        last = max(map(_created, own), default="")
        earliest = max([since, *map(_created, of_type)]) if since and not own else since
        crons.append({"name": job_type, "cron": k8up_cron(schedule, job_type), "last": last, "since": earliest})
    return crons


def _mounted(job: Json) -> list[str]:
    return claim_names([dig(job, "spec", "template", default={})])


def k8up_skips(spec: Json, claim: Json, backups: list[Json], jobs: list[Json]) -> str:
    """Why a Backup with this spec leaves the claim out, or ''."""
    wanted = dig(claim, "metadata", "annotations", _ANNOTATION, default=None)
    modes, selectors = dig(claim, "spec", "accessModes", default=[]), spec.get("labelSelectors")
    if wanted is not None and wanted not in _TRUE:
        return f"It has the annotation {_ANNOTATION}={wanted}."
    if selectors and not any(selects(each, dig(claim, "metadata", "labels", default={})) for each in selectors):
        return "It matches none of the labelSelectors."
    if phase_of(claim) not in ("", "Bound"):
        return "It is not Bound."
    if wanted is None and modes and not {"ReadWriteOnce", "ReadWriteMany"} & set(modes):
        return f"K8up takes a claim that is {modes[0]} only if it has the annotation {_ANNOTATION}=true."
    if wanted is None and (name := _passed_over_by(claim, backups, jobs)):
        return (
            f"No Job of Backup {name} mounted it. The operator may be set to take only claims with {_ANNOTATION}=true."
        )
    return ""


def _passed_over_by(claim: Json, backups: list[Json], jobs: list[Json]) -> str:
    """The newest Backup that has succeeded, if all its Jobs are known and none took the claim. Otherwise ''."""
    succeeded = [each for each in backups if condition(each, "Completed")["reason"] == "Succeeded"]
    backup = max(succeeded, key=_created, default=None)
    if not backup or _created(backup) <= _created(claim):
        return ""
    name, message = str(backup["metadata"]["name"]), condition(backup, "Completed")["message"]
    its = [job for job in jobs if owner_named(job, ["Backup"]) == name]
    all_known = message == "nothing to backup" or f"has {len(its)} succeeded" in message
    return name if all_known and not any(claim["metadata"]["name"] in _mounted(job) for job in its) else ""


def _created(obj: Json) -> str:
    return str(dig(obj, "metadata", "creationTimestamp"))


def k8up_copies(jobs: list[Json], errors: list[Json]) -> list[Json]:
    """What each Job has done with the claims that it mounts. `errors` are restic's, from the Jobs' logs."""
    copies = []
    for job in jobs:
        failed = holds(job, "Failed") or holds(job, "FailureTarget")
        result = "failed" if failed else "copied" if holds(job, "Complete") else "running"
        for claim in _mounted(job):
            copy = {"claim": claim, "result": result, "uid": dig(job, "metadata", "uid")}
            if its := [each for each in errors if re.match(rf"/data/{re.escape(claim)}[/ ]", each["message"])]:
                copy |= {"result": "failed", "message": k8up_lost_files(its)}
            copies.append(copy)
    return copies


def k8up_failed_dumps(pods: list[Json]) -> list[Json]:
    """A failed copy of each claim of these pods, whose backup commands share one Job that has failed."""
    words = "The Job that runs the backup command of Pod {} has failed, so its dump may be missing."
    return [
        {"claim": claim, "result": "failed", "message": words.format(pod["metadata"]["name"])}
        for pod in pods
        for claim in claim_names([pod])
    ]


def k8up_has_snapshot(backup: Json, claim: Json, snapshots: list[Json]) -> bool:
    """Whether the repository has a snapshot of the claim from the time of that Backup."""
    path, end = f"/data/{claim['metadata']['name']}", changed_at(backup, "Completed")
    return any(
        path in dig(each, "spec", "paths", default=[]) and _created(backup) <= dig(each, "spec", "date") <= end
        for each in snapshots
    )


def k8up_lost_files(errors: list[Json]) -> str:
    """Words on the errors that restic logged in a run that K8up calls a success."""
    messages = [each["message"] for each in errors]
    if paths := list(dict.fromkeys(found[1] for text in messages if (found := _UNREAD_FILE.match(text)))):
        return f"restic could not read {listing(paths)}."
    quoted = messages if len(messages) <= _MOST_QUOTED else [*messages[: _MOST_QUOTED - 1], messages[-1]]
    return "\n".join(["restic logged:", *quoted])


FUNCTIONS: Functions = [
    k8up_holds_up,
    k8up_cron,
    k8up_other_crons,
    k8up_skips,
    k8up_copies,
    k8up_failed_dumps,
    k8up_has_snapshot,
    k8up_lost_files,
]
