"""Streamlit would hold any upload from any open tab, signed in or not."""

import re

import streamlit as st
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from riskcore.ui.server import privacy, sign_in

MOST_FILES = 40  # in a tab's upload boxes
MOST_SIZES = 4  # their bytes together, in largest uploads
_UPLOAD = re.compile(r"/_stcore/upload_file/([^/]+)/")


def guarded(app: ASGIApp) -> ASGIApp:
    async def respond(scope: Scope, receive: Receive, send: Send) -> None:
        upload = scope.get("method") == "PUT" and _UPLOAD.search(scope["path"])
        refusal = _refusal(upload[1]) if upload else None
        await (refusal or app)(scope, receive, send)

    return respond


def _refusal(session_id: str) -> PlainTextResponse | None:
    """Before a byte of the file is read."""
    if not sign_in.may_enter(privacy.claims_of(session_id)):
        return PlainTextResponse("Sign in first.", 403)
    sizes = privacy.upload_sizes(session_id)
    most = MOST_SIZES * st.get_option("server.maxUploadSize") * 2**20
    if len(sizes) >= MOST_FILES or sum(sizes) >= most:
        return PlainTextResponse("This tab holds too many files. Remove some.", 413)
    return None
