"""Every fixed timeout by which eventwatch judges, in seconds. Those that a flag sets are in the Settings."""

SETTLE = 5.0
"""Watches do not run in step, so whatever rests on an absence counts only after this long."""
LAG = 3.0
"""How long to wait for what another watch is about to bring: the causes of a failure, or the event of a status."""
WATCH_DELAY = 30.0
"""A phase that is first seen this long after the time that its profile gives it did not begin at that time."""
WARNING_LIFE = 600.0
"""How long evidence that is no longer repeated, or whose object is gone, may still explain something."""
WARNING_LEAD = 60.0
"""A Warning may come this much before the status that shows the same trouble."""
BEFORE_FAILURE = 120.0
"""A Warning that nothing else ties to a failure may be its cause if it came at most this long before."""
BEFORE_STALL = 60.0
"""An operator may die this long before the first thing that it fails to do."""
RUN_START = 60.0
"""A scheduled run is created at most this long after its scheduled time."""
NODE_ARRIVAL = 900.0
"""The cluster autoscaler gives a node up after this long."""
SCHEDULER_RETRY = 15.0
"""The scheduler tries a pod again at most 10 seconds after what it lacked has arrived."""
PROBE_DELAY = 120.0
"""A failing probe takes up to this long to make its container unready, or to have it killed."""
GRACE_PERIOD = 30.0
"""By default, a pod that is deleted has this long to stop."""
LONGEST_BACKOFF = 300.0
"""A diagnosis that crashes is tried again after a second, and then at doubling intervals up to this."""
OVERRUN_FACTOR = 10
"""Work that takes this many times as long as the same work took before is overrunning."""
