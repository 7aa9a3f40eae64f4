"""What is particular to Python in a run's streams. tests/workers has the rest."""

import asyncio
import datetime
import os
import socket
import threading

import pytest

import trackside


def text_of(chunks):
    return "".join(chunk.text for chunk in chunks)


@pytest.fixture
def offline():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        options = {"stream_bytes": 8, "stream_timeout": 1, "drain_timeout": 0.1, "standby": False}
        with trackside.Worker(url, **options) as worker:
            yield worker


def test_a_reader_who_came_first_gets_each_byte_as_it_is_written(worker, client, id):
    id += "/../é"
    with client.read_stream(id, "a/b c") as chunks, worker.run("Job", id=id) as run:
        threading.Timer(0.2, lambda: run.stream("a/b c").write(b"1\r\n\xc3")).start()
        first = next(chunks)
        assert (first.data, first.text) == (b"1\r\n\xc3", "1\r\n")
        with run.stream("a/b c") as stream:
            stream.write(b"\xa9")
        assert text_of(chunks) == "é"
        with pytest.raises(trackside.TracksideError, match="closed"):
            stream.write("more")


def test_asyncio_writes_and_reads_values_through_a_small_buffer(id):
    rows = [{"n": n, "on": datetime.date(2026, 1, 2), "password": "x"} for n in range(50)]

    async def write(worker):
        async with worker.run("Job", id=id) as run:
            for row in [*rows, [1, 2], None]:
                await run.stream("rows", "application/json").write_async(row)

    async def read():
        chunks = trackside.AsyncClient().read_stream(id, "rows")
        return [item async for chunk in chunks for item in chunk.items]

    async def main():
        with trackside.Worker(stream_bytes=500, redact="password", standby=False) as worker:
            return await asyncio.gather(write(worker), read())

    plain = [row | {"on": "2026-01-02", "password": {"_redacted": True}} for row in rows]
    assert asyncio.run(main())[1] == [*plain, [1, 2], None]


def test_a_block_that_raises_leaves_its_stream_broken_with_all_it_wrote(worker, client, id):
    with pytest.raises(OSError), worker.run("Job", id=id) as run, run.stream("answer") as stream:
        stream.write("half")
        raise OSError
    chunks = client.read_stream(id, "answer")
    assert next(chunks).text == "half"
    with pytest.raises(trackside.StreamBroken) as broken:
        next(chunks)
    assert broken.value.ending == "Failed"


@pytest.mark.parametrize("closes", [False, True])
def test_a_reader_starts_over_with_a_retry(worker, client, id, closes):
    chunks = client.read_stream(id, "answer")

    def job(run):
        run.stream("answer").write(f"attempt {run.attempt}")
        if run.attempt == 1:
            assert next(chunks).text == "attempt 1"
            if closes:
                run.stream("answer").close()
            raise OSError

    worker.run("Job", id=id).call(job, retries=1, pause=0.01)
    restart, *rest = chunks
    assert restart.starts_over and text_of(rest) == "attempt 2"
    late = list(client.read_stream(id, "answer"))
    assert [(chunk.text, chunk.starts_over) for chunk in late] == [("attempt 2", False)]


def test_a_stream_that_never_came_does_not_keep_its_reader(worker, client, id):
    worker.run("Job", id=id).call(lambda run: None)
    with pytest.raises(trackside.HubRefused):
        list(client.read_stream(id, "answer"))
    worker.run("Job", id=f"{id}-2").start().cancel()
    with pytest.raises(trackside.StreamBroken, match="Cancelled"):
        list(client.read_stream(f"{id}-2", "answer"))


def test_a_full_buffer_refuses_or_waits_and_a_cancellation_ends_the_wait(offline):
    with pytest.raises(trackside.Cancelled), offline.run("Job") as run:
        stream = run.stream("answer")
        stream.try_write("12345678")
        with pytest.raises(trackside.StreamFull):
            stream.try_write("9")
        threading.Timer(0.1, run.request_cancellation).start()
        stream.write("9")


def test_a_run_whose_bytes_cannot_be_sent_does_not_complete(offline):
    async def main():
        async with offline.run("Job") as run:
            await run.stream("answer").write_async("lost")

    with pytest.raises(trackside.StreamBroken), offline.run("Job") as run:
        run.stream("answer").write("lost")
    with pytest.raises(trackside.StreamBroken):
        asyncio.run(main())


def test_mistakes_are_named_and_outside_a_run_nothing_is_sent(worker):
    with trackside.current_run().stream("answer") as stream:
        stream.write("nowhere")
    with worker.run("Job") as run:
        with pytest.raises(ValueError, match="name of a stream"):
            run.stream("../other")
        with pytest.raises(TypeError, match="application/json"):
            run.stream("answer").write({"a": 1})
        with pytest.raises(ValueError, match="is open as text/plain"):
            run.stream("answer", "text/csv")
        stream = run.stream("answer")
        if (child := os.fork()) == 0:
            try:
                stream.write("from a child")
            except trackside.TracksideError:
                os._exit(0)
            os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
    with pytest.raises(trackside.TracksideError, match="not open"):
        run.stream("late")
