"""Programs that exit, fork, hold the interpreter or are killed."""

import signal
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def program(id):
    def program(source):
        head = f"import os, trackside\nID = {id!r}\nworker = trackside.configure(lease=2)\n"
        command = [sys.executable, "-c", head + textwrap.dedent(source)]
        return subprocess.run(command, capture_output=True, text=True, timeout=60)

    return program


@pytest.fixture
def course(client):
    def course(id):
        types = []
        with client.subscribe(run=id, after="start") as frames:
            for frame in frames:
                if hasattr(frame, "is_outcome"):
                    types.append(frame.type)
                    if frame.is_outcome:
                        return types

    return course


def test_an_exit_delivers_what_is_queued(program, client, id):
    result = program("""
        trackside.configure(standby=False)
        for _ in range(300):
            with trackside.run(ID): pass
    """)
    assert (result.returncode, result.stderr) == (0, "")
    assert sum(run.state == "Completed" for run in client.runs(train=id)) == 300


def test_a_forked_child_reports_its_own_runs_and_does_not_end_its_parents(
    program, id, course, ended
):
    result = program("""
        with trackside.run("Parent", id=ID) as run:
            if not os.fork():
                with trackside.run("Child", id=ID + "-child"): pass
                raise SystemExit(1)
            os.wait()
    """)
    assert result.returncode == 0, result.stderr
    assert course(id) == course(f"{id}-child") == ["Started", "Completed"]
    assert ended(f"{id}-child").parent_id == id


def test_a_pool_that_is_terminated_has_reported_its_runs(program, client, id, until):
    program("""
        import multiprocessing
        def job(n):
            with trackside.run(ID): pass
        with trackside.run("Parent"), multiprocessing.get_context("fork").Pool(2) as pool:
            pool.map(job, range(20))
    """)
    until(lambda: sum(run.state == "Completed" for run in client.runs(train=id)) == 20)


def test_a_job_that_holds_the_interpreter_keeps_its_lease(program, id, course):
    program("""
        import ctypes
        with trackside.run("Job", id=ID):
            ctypes.PyDLL(None).sleep(5)
    """)
    assert course(id) == ["Started", "Completed"]


def test_an_outcome_survives_a_kill_that_follows_it_at_once(program, id, course):
    result = program("""
        with trackside.run("Job", id=ID): pass
        os.kill(os.getpid(), 9)
    """)
    assert result.returncode == -signal.SIGKILL
    assert course(id) == ["Started", "Completed"]


def test_the_standby_is_not_a_child_that_a_job_waits_for(program):
    result = program("""
        with trackside.run("Job"):
            try:
                while True: os.wait()
            except ChildProcessError:
                print("no children")
    """)
    assert result.stdout == "no children\n"
