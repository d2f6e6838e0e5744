"""A labelled Job and its pods: the smallest operation on which the engine's rules show."""

from tests.support.builders import kubernetes as k
from tests.support.world import World

JOB = "Job/shop/copy"
CRONJOB = "CronJob/shop/dump"
POD = "Pod/shop/copy-a"
CLAIM = "PersistentVolumeClaim/shop/data"


def job(**status):
    """Only the status given, to be merged into what the Job has."""
    return k.job() | {"status": status}


def started(age=300):
    return k.job(age=age)


def ended(outcome, reason="", age=0):
    return job(**k.job_end(outcome, reason, age=age))


def failed_job(name, age):
    """One that ran for a minute, and into its deadline."""
    end = k.job_end("Failed", "DeadlineExceeded", "Job was active longer than specified deadline", age)
    return k.job(name, age=age + 60, **end)


def pod(status, key=POD, claim=None, **spec):
    return k.pod(JOB, status, key.rpartition("/")[2], claims=[claim] if claim else (), **spec)


def pending(reason="ContainerCreating", message="", age=60):
    return k.waiting(reason, message, age)


def unscheduled(message, age=0):
    return pod(k.unscheduled(message, age), nodeName=None)


def claim(phase="Pending"):
    """One that asks for no storage class."""
    return k.claim("data", phase, storageClassName="")


def event(reason="FailedMount", message="no such volume", about=POD, **more):
    return k.event(about, reason, message, **more)


def stuck(*events, **options):
    """A world whose Job's pod is pending, with these events, and the lines of its start-up.

    An event that has no first time of its own began two minutes ago, and so has waited out its patience.
    """
    world = World(**options)
    events = [each | {"first": each.get("first") or 120} for each in events]
    return world, world.act({"objects": [started(), pod(pending())], "events": list(events)})


def cronjob(last, success, active=None, **spec):
    """It runs daily. Its last run began that long ago, and so did its last success end. `active` names a Job."""
    status = {"lastScheduleTime": k.ago(last), "lastSuccessfulTime": k.ago(success)}
    spec = {"schedule": "@every 24h", "jobTemplate": {"spec": {"template": {"spec": k.TEMPLATE}}}} | spec
    status["active"] = active and [{"name": active}]
    return k.obj("batch/v1", "CronJob", "dump", meta={"labels": k.LABELS}, spec=spec, status=status)


def scheduled_run(name, outcome=None, age=0, error="no space left"):
    """A Job of that CronJob and its pod. It has just begun, or it took a minute and ended that long ago."""
    if not outcome:
        run, state = k.job(name, owner=CRONJOB), k.running()
    elif outcome == "Complete":
        run, state = k.complete(k.job(name, owner=CRONJOB, age=age + 60), age), k.exited(0, age=age)
    else:
        end = k.job_end(outcome, "BackoffLimitExceeded", age=age)
        run, state = k.job(name, owner=CRONJOB, age=age + 60, **end), k.exited(1, age=age, message=error)
    return [run, k.pod(run, state, f"{name}-x7k2p")]
