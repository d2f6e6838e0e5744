"""Gets the objects from which `profile init` writes a profile: from a cluster, or from files."""

import time
from collections.abc import Sequence
from functools import partial

from eventwatch.cluster.clusters import ClusterOptions, Clusters
from eventwatch.cluster.one_shot import OneShotSource
from eventwatch.diagnosis.settings import Settings
from eventwatch.explain.files import read
from eventwatch.explain.first_profile import first_profile, only_custom_kind
from eventwatch.explain.kinds_in_files import kinds_in_files, may_matter
from eventwatch.explain.looking import SILENCE, looking_once, unseen_by
from eventwatch.explain.survey import find_kinds
from eventwatch.model.errors import UserError
from eventwatch.profiles.catalog import Catalog


async def profile_from_cluster(
    text: str, namespaces: Sequence[str] | None, reach: ClusterOptions, settings: Settings
) -> str:
    async def look(clusters: Clusters) -> str:
        catalog, source = settings.catalog, OneShotSource(clusters)
        kind = only_custom_kind(text, await find_kinds(clusters.local.link, text, catalog), catalog)
        where = namespaces or (clusters.kubeconfig.namespace(reach.context),)
        profile = await source.ask(partial(first_profile, kind, where, catalog), silence=SILENCE)
        if unseen := unseen_by(source):
            raise UserError("\n".join(unseen))
        return profile

    return await looking_once(reach, settings, look)


def profile_from_files(text: str, namespaces: Sequence[str] | None, paths: Sequence[str], catalog: Catalog) -> str:
    # No time matters here, so files that state none will do.
    files = read(paths, time.time() + 86400, catalog, may_matter(text, catalog))
    kind = only_custom_kind(text, kinds_in_files(files.source.local, files.served, text, catalog), catalog)
    with files.source.view(lambda: None) as view:
        return first_profile(kind, namespaces or ("",), catalog, view)
