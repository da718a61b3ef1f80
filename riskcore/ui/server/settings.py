"""What the dashboard's server does besides running pages."""

import asyncio
import gc
import os
import signal
import subprocess
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from threadpoolctl import threadpool_limits

from riskcore import warm
from riskcore.errors import RiskcoreError
from riskcore.runtime.workers import ONE_THREAD, stop_processes
from riskcore.ui.server import identity, privacy, sign_in, upload_guard
from riskcore.ui.server.frame import show_error
from riskcore.ui.server.store import store

STOP_SECONDS = 8.0  # Docker kills after ten
HEADERS = {
    "Content-Security-Policy": "default-src 'self' data: blob: 'unsafe-inline'; "
    "script-src 'self' blob: 'unsafe-inline'; object-src 'none'; base-uri 'self'; "
    "form-action 'self'; frame-ancestors 'self'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def settings() -> dict[str, Any]:
    """Keywords for `st.App`."""
    try:
        secrets = sign_in.provider()
        store()
    except RiskcoreError as error:
        print(error, file=sys.stderr)
        raise SystemExit(2) from None
    return {
        "secrets": secrets,
        "lifespan": _lifespan,
        "middleware": [
            *map(Middleware, (_with_headers, identity.with_secret, upload_guard.guarded))
        ],
        "on_script_error": show_error,
    }


@asynccontextmanager
async def _lifespan(app: object) -> AsyncIterator[None]:
    privacy.protect()
    _stop_in_time()
    os.environ.update(ONE_THREAD)  # the pool decides how many cores are busy, not BLAS
    threadpool_limits(1)
    gc.freeze()  # the libraries stay for good, so no sweep need look through them
    tasks = [asyncio.create_task(task) for task in (_warm_up(), privacy.sweep())]
    yield
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    stop_processes()


def _stop_in_time() -> None:
    """Asked to stop, uvicorn waits without end for a stalled client or a stuck clean-up."""
    gracefully = signal.getsignal(signal.SIGTERM)

    def stop(number: int, frame: Any) -> None:
        deadline = threading.Timer(STOP_SECONDS, os._exit, [128 + number])
        deadline.daemon = True
        deadline.start()
        assert callable(gracefully)
        gracefully(number, frame)

    if callable(gracefully) and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, stop)


async def _warm_up() -> None:
    try:
        await asyncio.to_thread(warm.first_screen)
    except RiskcoreError as error:  # a wrong setting of the operator's; pages will show it too
        print(error, file=sys.stderr)
    if os.environ.get("RISKCORE_WARM") == "0":
        return
    # Compiling holds the GIL, so the other pages' kernels are left to a process of their own.
    compiler = subprocess.Popen([sys.executable, "-m", "riskcore", "warm"])
    try:
        if hasattr(os, "setpriority"):
            os.setpriority(os.PRIO_PROCESS, compiler.pid, 19)
        await asyncio.to_thread(compiler.wait)
    finally:
        compiler.terminate()


def _secure(header: tuple[bytes, bytes]) -> tuple[bytes, bytes]:
    name, value = header
    lacks = name == b"set-cookie" and b"; secure" not in value.lower()
    return name, value + b"; Secure" * lacks


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def respond(scope: Scope, receive: Receive, send: Send) -> None:
        async def add_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS)
                if "content-disposition" in headers:  # no proxy may keep a download
                    headers["Cache-Control"] = "no-store"
                if sign_in.over_tls():
                    message["headers"] = [*map(_secure, headers.raw)]
            await send(message)

        await app(scope, receive, add_headers)

    return respond
