"""Whose work it is: a secret in the browser's cookie, joined to the signed-in user."""

import base64
import hashlib
import hmac
import os
import re
import secrets
import zlib
from dataclasses import dataclass, field

import streamlit as st
from cryptography.fernet import Fernet, InvalidToken
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from riskcore.ui.server import sign_in

COOKIE = "riskcore"
COOKIE_SECONDS = 365 * 24 * 3600  # from the last visit
LARGEST = 5_000_000  # bytes of settings, once unpacked
_SECRET = re.compile(r"[0-9a-f]{64}")


@dataclass(frozen=True)
class Owner:
    key: bytes = field(repr=False)
    slot: str  # the name under which the browser stores this user's settings

    def seal(self, text: str) -> str:
        return self._cipher().encrypt(zlib.compress(text.encode())).decode()

    def unseal(self, sealed: str) -> bytes:
        """Raises ValueError for what is damaged, too large, or sealed for anyone else."""
        unpacker = zlib.decompressobj()
        try:
            content = unpacker.decompress(self._cipher().decrypt(sealed), LARGEST)
        except (InvalidToken, zlib.error):
            raise ValueError("not sealed for this owner") from None
        if not unpacker.eof:
            raise ValueError("too large")
        return content

    def _cipher(self) -> Fernet:
        return Fernet(base64.urlsafe_b64encode(self.key))


def owner() -> Owner | None:
    """None for a client that is not a browser."""
    if not _SECRET.fullmatch(secret := st.context.cookies.get(COOKIE, "")):
        return None
    user = repr([st.user.get(claim) for claim in ("iss", "sub", "email")])
    # With sign-in, the key cannot be worked out from what a shared computer holds.
    ours = os.environ.get(sign_in.VARIABLES["client_secret"], "")
    key = hmac.digest(secret.encode(), (user + ours).encode(), "sha256")
    return Owner(key, f"riskcore-{hashlib.sha256((_path() + user).encode()).hexdigest()[:16]}")


def with_secret(app: ASGIApp) -> ASGIApp:
    """Middleware that gives a browser its secret, or renews it, whenever a page connects."""

    async def connect(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "websocket" or "origin" not in HTTPConnection(scope).headers:
            return await app(scope, receive, send)
        request = HTTPConnection(scope)
        if not _SECRET.fullmatch(secret := request.cookies.get(COOKIE, "")):
            secret = secrets.token_hex(32)
            cookies = [*request.headers.getlist("cookie"), f"{COOKIE}={secret}"]
            MutableHeaders(scope=scope)["cookie"] = "; ".join(cookies)
        secure = request.headers["origin"].startswith("https:")
        reply = Response()
        reply.set_cookie(
            COOKIE, secret, COOKIE_SECONDS, path=_path(), secure=secure, httponly=True,
            samesite="strict",
        )  # fmt: skip

        async def add_cookie(message: Message) -> None:
            if message["type"] == "websocket.accept":
                cookie = b"set-cookie", reply.headers["set-cookie"].encode()
                message["headers"] = [*(message.get("headers") or ()), cookie]
            await send(message)

        return await app(scope, receive, add_cookie)

    return connect


def _path() -> str:
    return "/" + st.get_option("server.baseUrlPath").strip("/")
