"""Every delay and bound of the cluster layer, in seconds. docs/reference/guarantees.md states their effects."""

from dataclasses import dataclass

from eventwatch.store.events import SPARE_BYTES
from eventwatch.store.feeds import TOMBSTONE_SECONDS


@dataclass(frozen=True)
class Timing:
    connect: float = 10
    answer: float = 30
    watch: float = 100
    """The server ends a watch after at most this long. Silence beyond that, plus `margin`, is a dead connection."""
    margin: float = 10
    relist: float = 1800
    """A watch from a resourceVersion in the future, as after an etcd restore, delivers nothing and never fails."""
    gather: float = 0.02
    """The pause after a read from a watch, in which a storm piles up for the next one. A lone change does not wait."""
    retry: float = 5
    optional_retry: float = 600
    """In place of `retry`, after a refusal of something that only adds detail."""
    resume: float = 2
    """How long after its connection was cut a watch may go on from its last version, without a new list."""
    forbidden: float = 5
    unreachable: float = 30
    linger: float = 20
    tombstone: float = TOMBSTONE_SECONDS
    log: float = 10
    merge_past: int = 20
    """Namespaces, past which one cluster-wide watch replaces theirs."""
    share_past: int = 60
    """Lasting watches in the namespaces of -n, past which they share cluster-wide ones."""
    poll_past: int = 250
    """Likewise where sharing is forbidden: past this, a kind that a namespace does not have is polled."""
    page: int = 50
    largest_page: int = 4000
    """Objects in one answer to a list: at first, and at most."""
    spare_events: int = SPARE_BYTES
