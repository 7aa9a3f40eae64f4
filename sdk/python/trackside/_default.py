"""The workers behind `trackside.run`."""

from typing import Unpack

from ._http import Token
from ._run import CURRENT, Run, RunOptions
from ._worker import Worker, WorkerOptions

_workers: dict[tuple[str | None, Token | None], Worker] = {}


def configure(
    hub: str | None = None, token: Token | None = None, **options: Unpack[WorkerOptions]
) -> Worker:
    """Makes the worker that `trackside.run` and the adapters use from now on."""
    _workers[None, None] = worker = Worker(hub, token, **options)
    return worker


def default_worker(hub: str | None = None, token: Token | None = None) -> Worker:
    return _workers.get((hub, token)) or _workers.setdefault((hub, token), Worker(hub, token))


def run(
    train: str, *, hub: str | None = None, token: Token | None = None, **options: Unpack[RunOptions]
) -> Run:
    """Prepares a run, for `with` or `async with`. Inside another run, it is that one's child."""
    outer = CURRENT.get()
    if outer and hub is None and token is None:
        return Run(outer._worker, train, **options)
    return Run(default_worker(hub, token), train, **options)
