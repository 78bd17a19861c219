"""A program for `python -c` that runs a hunchlab command on a Dask cluster of its own."""

ON_A_CLUSTER = """
import sys
from distributed import LocalCluster
from hunchlab.cli import main

options = dict(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None)
with LocalCluster(**options, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}) as cluster:
    main([*sys.argv[1:], "--scheduler", cluster.scheduler_address], standalone_mode=False)
"""
