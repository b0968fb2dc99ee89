"""A dask cluster on this machine, for tests of what reaches its workers."""

from contextlib import contextmanager

import distributed


@contextmanager
def local_client(folder):
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": folder}
    with (
        distributed.LocalCluster(n_workers=1, **settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client
