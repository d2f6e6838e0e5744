"""Short ways to give a World the objects that the builders make."""

from tests.support import acts
from tests.support.world import World


class Cluster(World):
    """A World that takes objects, and lists of objects, as arguments."""

    def put(self, *objects, events=(), delete=(), lags=None, wait=0):
        """The lines that this brings, within `wait` seconds."""
        flat = [one for entry in objects for one in (entry if isinstance(entry, list) else [entry])]
        return change(self, *flat, events=events, delete=[acts.key_of(gone) for gone in delete], lags=lags, wait=wait)


def change(world, *objects, wait=10, lags=None, **act):
    """Stages the objects with the rest of an act, and gives the lines of the next `wait` seconds."""
    return world.act({"objects": objects, **act}, lags) + world.wait(wait)
