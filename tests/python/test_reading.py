"""The clients, and the tokens that customers use them with."""

import asyncio
import itertools
import os
import socket
import threading

import pytest

import trackside

REPOSITORY = os.environ["REPOSITORY"]


def test_lists_go_through_every_page(worker, client, id, ended):
    for n in range(250):
        worker.run(id, tags={"half": n % 2}).call(lambda run: None)
    with worker.run("Long", id=id) as run:
        for n in range(250):
            with run.step(f"step {n}"):
                run.log(n)
    ended(id)
    assert len({run.id for run in client.runs(train=id)}) == 250
    assert len(list(client.runs(train=[id, "None"], tags={"half": 1}, since="1h"))) == 125
    assert [step.position for step in client.steps(id)] == list(range(250))
    assert [line.message for line in client.logs(id)] == [str(n) for n in range(250)]


def test_a_filter_that_would_be_ignored_is_an_error(client):
    with pytest.raises(TypeError):
        client.runs(tenant="acme")
    with pytest.raises(ValueError):
        client.runs(tags={"tenant": None})


def test_a_run_is_watched_from_before_its_start_or_after_its_end(worker, client, id):
    id += " /?#%é"
    with client.watch(id) as events:
        with worker.run("Job", id=id) as run:
            run.progress(1, 2, "orders")
            run.output = 312
        started, progress, completed = events
    assert (started.type, progress.progress) == ("Started", trackside.Progress(1, 2, "orders"))
    assert [event.id for event in client.watch(id)] == [completed.id]
    run = client.get(id)
    assert run.output == 312 and run.started_at <= run.ended_at


@pytest.mark.parametrize("id", ["..", ".", "-", "a/../b", "a\\b", "%2e%2e", "a;b=c&id=d"])
def test_an_id_that_a_path_cannot_hold_works_in_every_request(worker, client, id, tmp_path):
    with worker.run("Job", id=id) as run, run.step("Read"):
        run.log(id)
        run.attach(id.encode(), REPOSITORY, path := f"odd/{id.encode().hex()}")
    worker.flush()
    assert client.get(id).id == id and not client.cancel(id, children=True)
    assert [step.name for step in client.steps(id)] == ["Read"]
    assert [line.message for line in client.logs(id)] == [id]
    client.download(id, path, tmp_path / "file")
    assert (tmp_path / "file").read_text() == id


def test_the_record_feed_misses_nothing_across_a_lost_connection(worker, client, id):
    with client.subscribe(train=id, type="Completed", after="now") as frames:
        events = (frame for frame in frames if isinstance(frame, trackside.Event))
        worker.run(id).call(lambda run: 0)
        assert next(events).output == 0
        frames._feed._connection.interrupt()
        for n in 1, 2:
            worker.run(id).call(lambda run, n=n: n)
        worker.flush()
        assert [event.output for event in itertools.islice(events, 2)] == [1, 2]


def test_another_thread_can_close_a_subscription(client, id):
    events = client.watch(id)
    threading.Timer(0.05, events.close).start()
    assert list(events) == []


def test_an_asyncio_wait_that_times_out_loses_no_event(worker, id):
    async def main():
        client = trackside.AsyncClient()
        async with client.watch(id) as events:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(events), 0.05)
            worker.run(id, id=id).call(lambda run: None)
            assert [event.type async for event in events] == ["Started", "Completed"]
        assert [run.id async for run in client.runs(train=id)] == [id]

    asyncio.run(main())


def test_a_customer_reaches_their_own_run_and_no_other(worker, id, tmp_path):
    acme, globex = (
        trackside.Client(token=trackside.mint_token(["subscribe", "cancel"], tags={"tenant": name}))
        for name in ("acme", "globex")
    )
    with (
        pytest.raises(trackside.Cancelled),
        worker.run("Job", id=id, tags={"tenant": "acme"}) as run,
    ):
        run.attach(b"order,amount\n", REPOSITORY, f"{id}.csv")
        worker.flush()
        assert globex.get(id) is None
        with pytest.raises(trackside.HubRefused):
            globex.cancel(id)
        with pytest.raises(trackside.HubRefused):
            globex.download(id, f"{id}.csv", tmp_path / "stolen")
        acme.download(id, f"{id}.csv", tmp_path / "mine")
        assert acme.cancel(id)
        run.sleep(30)
    worker.flush()
    assert not acme.cancel(id)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {
        "mine": "order,amount\n"
    }


@pytest.mark.parametrize(
    "options", [{"tags": {}}, {"tags": {"tenant": None}}, {"scope": "root"}, {"secret": "short"}]
)
def test_a_doubtful_token_is_not_minted(options):
    with pytest.raises(ValueError):
        trackside.mint_token(**options)


def test_a_token_for_no_runs_shows_none(worker, id, ended):
    worker.run("Job", id=id).call(lambda run: None)
    ended(id)
    assert trackside.Client(token=trackside.mint_token(runs=[])).get(id) is None


def test_errors_say_whether_the_hub_answered(id):
    with pytest.raises(trackside.HubRefused) as refusal:
        trackside.Client(token="wrong").watch(id)
    assert refusal.value.status == 401
    with socket.socket() as silent, pytest.raises(trackside.HubUnreachable):
        silent.bind(("127.0.0.1", 0))
        trackside.Client(f"http://127.0.0.1:{silent.getsockname()[1]}").get(id)
