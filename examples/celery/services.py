"""Starts Redis, a hub, the worker and the server, and stops them all when one ends or on Ctrl-C."""

import contextlib
import functools
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import trackside

HERE = Path(__file__).resolve().parent
PORT = os.environ.get("PORT", "3000")
PYTHONPATH = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
SECRET = secrets.token_hex(32)
token = functools.partial(trackside.mint_token, secret=SECRET, ttl=86_400)
started: list[subprocess.Popen[bytes]] = []


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def start(*command: str, **env: str) -> None:
    env = os.environ | {"PYTHONPATH": PYTHONPATH} | env
    try:
        # Out of Ctrl-C's reach, so that the hub and Redis outlast the worker.
        started.append(subprocess.Popen(command, env=env, start_new_session=True))
    except FileNotFoundError:
        sys.exit(f"{command[0]} cannot be started. Is it on the PATH?")


def pause() -> None:
    time.sleep(0.1)
    for process in started:
        if process.poll() is not None:
            sys.exit(f"This has ended: {process.args!r}")


def stop() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    for process in reversed(started):
        process.terminate()
        # A Celery worker would otherwise finish its long report first.
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(3)
        process.send_signal(signal.SIGQUIT)
        process.wait()


def is_ready(hub: str) -> bool:
    with contextlib.suppress(OSError), urllib.request.urlopen(f"{hub}/readyz"):
        return True
    return False


def start_hub(folder: Path) -> str:
    listen = f"127.0.0.1:{free_port()}"
    start(
        os.environ.get("TRACKSIDE_BIN", "trackside"),
        "serve",
        TRACKSIDE_LISTEN=listen,
        TRACKSIDE_DATA_DIR=str(folder / "data"),
        TRACKSIDE_AUTH__SECRET=SECRET,
        TRACKSIDE_AUTH__ALLOWED_ORIGINS=f"http://127.0.0.1:{PORT},http://localhost:{PORT}",
    )
    hub = f"http://{listen}"
    while not is_ready(hub):
        pause()
    repository = urllib.request.Request(
        f"{hub}/artifactory/api/repositories/reports",
        b'{"rclass":"local","packageType":"generic"}',
        {"authorization": f"Bearer {token('admin')}", "content-type": "application/json"},
        method="PUT",
    )
    urllib.request.urlopen(repository).close()
    return hub


def serve(folder: Path) -> None:
    script = folder / "page.js"
    subprocess.run(
        ["npm", "run", "-s", "bundle", "--", f"--outfile={script}"], cwd=HERE, check=True
    )
    port = str(free_port())
    start("redis-server", "--port", port, "--bind", "127.0.0.1", "--save", "", "--dir", str(folder))
    hub = start_hub(folder)
    env = {
        "REDIS_URL": f"redis://127.0.0.1:{port}",
        "TRACKSIDE_HUB": hub,
        "TRACKSIDE_TOKEN": token("publish"),
    }
    start(sys.executable, "-m", "celery", "-A", "tasks", "worker", "--concurrency", "2", **env)
    env |= {"PORT": PORT, "PAGE_SCRIPT": str(script), "TRACKSIDE_AUTH__SECRET": SECRET}
    start(sys.executable, str(HERE / "server.py"), **env)
    (folder / "token").write_text(token("operate"))
    print(f"The operators' dashboard is at {hub}, and a token for it in {folder}/token", flush=True)
    while True:
        pause()


for number in STOP_SIGNALS:
    signal.signal(number, signal.default_int_handler)
with contextlib.suppress(KeyboardInterrupt), tempfile.TemporaryDirectory() as name:
    try:
        serve(Path(name))
    finally:
        stop()
