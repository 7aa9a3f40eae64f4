"""What a run costs a Python job. It exits with 1 if one with no steps gains 100 µs or more.

    TRACKSIDE_BIN=target/release/trackside PYTHONPATH=sdk/python python3 benches/python.py

Runs are timed in rounds that fit the queue, so none is shed. `job` is the time that passes in the
job's thread; `process` is the processor time of all threads, until the hub has every event.
"""

import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import trackside

ROUNDS, RUNS = 15, 500
TARGET_MICROSECONDS = 100


def plain(worker: trackside.Worker) -> None:
    with worker.run("Import"):
        pass


def described(worker: trackside.Worker) -> None:
    with worker.run("Import", tags={"tenant": "acme"}, input={"file": "orders.csv"}) as run:
        run.output = {"rows": 312}


def three_steps(worker: trackside.Worker) -> None:
    with worker.run("Import") as run:
        for name in "Read", "Check", "Write":
            with run.step(name):
                pass


def measure(worker: trackside.Worker, job: Callable[[trackside.Worker], None]) -> float:
    in_job, in_process = [], []
    for _ in range(ROUNDS):
        began, used = time.perf_counter(), time.process_time()
        for _ in range(RUNS):
            job(worker)
        in_job.append((time.perf_counter() - began) / RUNS * 1e6)
        if (report := worker.flush()).unsent or report.shed:
            sys.exit(f"Events were lost: {report}")
        in_process.append((time.process_time() - used) / RUNS * 1e6)
    median = statistics.median(in_job)
    print(
        f"{job.__name__:12} job {median:4.0f} µs, process {statistics.median(in_process):4.0f} µs"
    )
    return median


with socket.create_server(("127.0.0.1", 0)) as probe:
    listen = f"127.0.0.1:{probe.getsockname()[1]}"
command = [os.environ.get("TRACKSIDE_BIN", "trackside"), "serve"]
with tempfile.TemporaryDirectory() as folder:
    settings = {
        "PATH": os.environ["PATH"],
        "TRACKSIDE_LISTEN": listen,
        "TRACKSIDE_DATA_DIR": folder,
    }
    with subprocess.Popen(command, env=settings, stdout=subprocess.DEVNULL) as hub:
        try:
            with trackside.Worker(f"http://{listen}", "", drain_timeout=60) as worker:
                plain(worker)
                while worker.flush().unsent:
                    if hub.poll() is not None:
                        sys.exit("The hub has ended.")
                    time.sleep(0.1)
                overhead, *_ = [measure(worker, job) for job in (plain, described, three_steps)]
        finally:
            hub.terminate()
sys.exit(overhead >= TARGET_MICROSECONDS)
