"""`eventwatch` with shorter waits, a planted bug or a service account in another folder. See `rig.launch`."""

import asyncio
import gc
import json
import os
import signal
import sys
import time
from functools import lru_cache, partialmethod

from eventwatch.cli.main import main
from eventwatch.cluster.api.timing import Timing
from eventwatch.cluster.auth.library import config
from eventwatch.cluster.lease import Terms
from eventwatch.cluster.watching.scopes import Scopes
from eventwatch.daemon import engine
from eventwatch.diagnosis import monitor
from eventwatch.profiles.language import Language
from eventwatch.report import active_alerts
from eventwatch.store.objects import Cache

LRU_CACHE = type(lru_cache(len))


def plant(owner: object, name: str, bug: str) -> None:
    """The bug strikes when the function is given anything called `trigger`."""
    sound = getattr(owner, name)

    def faulty(*args: object, **options: object) -> object:
        if any("trigger" in str(bytes(arg) if type(arg).__name__ == "Raw" else arg) for arg in args):
            if bug == "hang":
                time.sleep(600)
            raise ZeroDivisionError("planted")
        return sound(*args, **options)

    setattr(owner, name, faulty)


def count_blocks(*_: object) -> None:
    """What the process holds on to. Its resident size also counts what the allocator has not given back."""
    gc.unfreeze()
    # The caches are bounded, but fill so slowly that they would hide a leak.
    for held in gc.get_objects():
        if isinstance(held, Language):
            held.outcomes.clear()
        elif isinstance(held, LRU_CACHE) and held.cache_info().maxsize:
            held.cache_clear()
    gc.collect()
    print(json.dumps({"level": "info", "msg": "Blocks", "blocks": sys.getallocatedblocks()}), file=sys.stderr)


if __name__ == "__main__":
    signal.signal(signal.SIGUSR1, count_blocks)
    wishes = json.loads(sys.argv.pop(1))
    Timing.__init__ = partialmethod(Timing.__init__, **wishes["timing"])
    Terms.__init__ = partialmethod(Terms.__init__, **wishes["terms"])
    if kept := wishes["alerts_kept"]:
        active_alerts.LEAST_FAILURE = active_alerts._RESEND_ENDED = kept
    if account := os.environ.get("MOUNTED_ACCOUNT"):
        config.incluster_config.SERVICE_TOKEN_FILENAME = f"{account}/token"
        config.incluster_config.SERVICE_CERT_FILENAME = f"{account}/ca.crt"
    if (bug := wishes["bug"]) == "stall":
        engine._WEDGED, engine.Engine.run = 1, lambda _: asyncio.sleep(600)
    elif bug:
        sites = {
            "task": (Cache, "changed"),
            "callback": (Scopes, "_open"),
            "diagnosis": (monitor, "observe"),
            "hang": (monitor, "observe"),
        }
        plant(*sites[bug], bug)
    main()
