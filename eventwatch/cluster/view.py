"""The Source on real clusters."""

from eventwatch.cluster.clusters import Clusters
from eventwatch.model.view import Waker
from eventwatch.store.view import TrackingView


class LiveSource:
    def __init__(self, clusters: Clusters) -> None:
        self._clusters = clusters

    def view(self, wake: Waker) -> TrackingView:
        return TrackingView(self._clusters, wake)
