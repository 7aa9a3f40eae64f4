"""What is particular to Python. tests/workers has the courses that every library shares."""

import asyncio
import decimal
import gc
import logging
import math
import threading

import pytest

import trackside


@pytest.mark.parametrize(
    "error, state",
    [(SystemExit(0), "Completed"), (SystemExit(3), "Failed"), (KeyboardInterrupt(), "Failed")],
)
def test_an_exception_passes_through_and_gives_one_outcome(worker, id, ended, error, state):
    with pytest.raises(type(error)), worker.run("Job", id=id):
        raise error
    assert ended(id).state == state


def test_a_failure_has_its_causes_and_its_traceback_is_logged(worker, client, id, ended):
    with pytest.raises(RuntimeError), worker.run("Job", id=id) as run:
        try:
            with run.step("Read"):
                raise OSError("disk full")
        except OSError as error:
            raise RuntimeError("no orders") from error
    run = ended(id)
    assert (run.failure_step, run.failure_exception) == ("Read", "RuntimeError")
    assert run.failure_reason == "no orders: disk full"
    assert "test_runs.py" in next(client.logs(id)).message


def test_a_dropped_run_fails(worker, id, ended):
    worker.run("Job", id=id).start()
    gc.collect()
    assert ended(id).failure_exception == "Dropped"


def test_odd_reports_cost_the_run_nothing(worker, id, ended):
    class Unprintable(Exception):
        def __str__(self):
            raise ValueError

    with pytest.raises(Unprintable), worker.run("Job", id=id) as run:
        for name in "", "é" * 5000, "a\0b":
            with run.step(name), run.waiting(name, math.inf):
                run.log(f"{name}\ud83d", "loud")
        for done, total in (math.nan, 1), ("x", None), (-1, -5), (decimal.Decimal("1.5"), math.inf):
            run.progress(done, total)
            worker.flush()
        raise Unprintable
    assert ended(id).progress.done == 1.5
    assert worker.flush() == trackside.ShutdownReport(unsent=0, shed=0)


@pytest.mark.parametrize(
    "options", [{"id": ""}, {"id": "x" * 513}, {"tags": {str(n): n for n in range(33)}}]
)
def test_a_name_that_no_hub_takes_is_refused_at_once(worker, options):
    with pytest.raises(ValueError):
        worker.run("Job", **options)


def test_a_password_in_the_address_is_refused_and_not_quoted():
    with pytest.raises(ValueError) as refusal:
        trackside.Worker("http://ada:hunter2@127.0.0.1")
    assert "hunter2" not in str(refusal.value)


def test_outside_a_run_the_current_one_is_a_false_stand_in():
    run = trackside.current_run()
    with run.step("Read"), run.waiting("input"):
        run.progress(1, 2)
        run.log("nobody hears")
    assert not run


def test_logging_goes_to_the_run_of_its_own_thread(worker, client, id, ended):
    logger = logging.Logger("orders")
    logger.addHandler(trackside.RunLogHandler())
    together = threading.Barrier(2)

    def job(name):
        with worker.run("Job", id=name):
            together.wait()
            logger.warning("in %s", name)

    threads = [threading.Thread(target=job, args=[f"{id}-{n}"]) for n in range(2)]
    for thread in threads:
        thread.start()
    for name in f"{id}-0", f"{id}-1":
        ended(name)
        lines = [(line.level, line.target, line.message) for line in client.logs(name)]
        assert lines == [("warn", "orders", f"in {name}")]


def test_hooks_run_in_order_and_their_faults_harm_nothing(id, ended):
    calls = []

    class Faulty(trackside.Hook):
        def on_started(self, event):
            raise RuntimeError

    class Noting(trackside.Hook):
        def on_started(self, event):
            calls.append(event.type)

        def on_step(self, event):
            calls.append(event.step.name)

        async def on_completed(self, event):
            calls.append(event.output)

    worker = trackside.Worker(hooks=[Faulty()], train_hooks={"Job": [Noting()]}, redact=["key"])
    with worker:
        worker.run("Other").call(lambda run: 1)
        with worker.run("Job", id=id) as run, run.step("Read"):
            run.output = {"key": "secret"}
    assert calls == ["Started", "Read", "Read", {"key": {"_redacted": True}}]
    assert ended(id).state == "Completed"


def test_concurrent_tasks_are_children_of_the_run_that_made_them(worker, client, id, ended):
    async def child(n):
        async with trackside.run("Child", id=f"{id}-{n}"):
            await asyncio.sleep(0)
            return trackside.current_run().id

    async def job(run):
        if run.attempt == 1:
            raise RuntimeError("not yet")
        return await asyncio.gather(child(0), child(1))

    asyncio.run(worker.run("Parent", id=id).call_async(job, retries=1, pause=0.01))
    assert (ended(id).attempt, ended(id).output) == (2, [f"{id}-0", f"{id}-1"])
    assert {run.id for run in client.runs(parent=id)} == {f"{id}-0", f"{id}-1"}


def test_the_hub_cancels_an_asyncio_run_and_its_task_goes_on(worker, id, ended):
    async def main():
        with pytest.raises(trackside.Cancelled):
            async with worker.run("Job", id=id):
                await asyncio.to_thread(worker.flush)
                await trackside.AsyncClient().cancel(id)
                await asyncio.sleep(30)
        return asyncio.current_task().cancelling()

    assert asyncio.run(main()) == 0
    assert ended(id).state == "Cancelled"


def test_a_timeout_around_an_asyncio_run_is_still_a_timeout(worker, id, ended):
    async def main():
        async with asyncio.timeout(0.01), worker.run("Job", id=id):
            await asyncio.sleep(30)

    with pytest.raises(TimeoutError):
        asyncio.run(main())
    assert ended(id).state == "Cancelled"
