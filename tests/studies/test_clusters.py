"""The studies on a Dask cluster, and under an interrupt."""

import os
import signal
import subprocess
import sys

import joblib
import pandas as pd
import psutil
import pytest

import fdalab as fl

STUDIES = {
    "identification": {"replicates": 260, "truths": ["f3"], "relations": ["weak"], "sizes": [32]},
    "noisy_regressor": {"replicates": 110, "series": list(range(200))},
}


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_dask_cluster_gives_the_same_numbers():
    from distributed import Client, get_task_stream

    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with Client(host="127.0.0.1", **options):
        for name, arguments in STUDIES.items():
            study = getattr(fl.studies, name)
            with joblib.parallel_config(backend="dask"), get_task_stream() as tasks:
                remote = study(progress=False, **arguments)
            assert tasks.data
            pd.testing.assert_frame_equal(remote, study(n_jobs=1, progress=False, **arguments))


INTERRUPTED = """
import signal, sys, fdalab as fl
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    fl.studies.{name}(100_000, n_jobs=2)
except KeyboardInterrupt as held:  # a notebook, too, keeps the traceback
    print("stopped", flush=True)
    sys.stdin.read()
"""


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send SIGINT to one process")
@pytest.mark.parametrize("name", STUDIES)
def test_an_interrupt_stops_the_workers(name):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-c", INTERRUPTED.format(name=name)], **pipes
    ) as process:
        try:
            bar = b""
            while b"block/s" not in bar.replace(b"?block/s", b"") and b"s/block" not in bar:
                bar += process.stderr.read1() or pytest.fail(bar.decode())
            family = psutil.Process(process.pid).children()
            workers = [each for each in family if "LokyProcess" in " ".join(each.cmdline())]
            assert len(workers) == 2
            process.send_signal(signal.SIGINT)
            assert process.stdout.readline() == b"stopped\n"
            assert not psutil.wait_procs(workers, timeout=20)[1]
        finally:
            process.kill()
