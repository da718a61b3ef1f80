"""Optional OpenID Connect sign-in, for the people on the operator's list."""

import os
import secrets
from collections.abc import Mapping
from typing import Any

import streamlit as st

from riskcore.errors import RiskcoreError
from riskcore.ui.kit.text import problem

VARIABLES = {
    "server_metadata_url": "RISKCORE_OIDC_METADATA_URL",
    "client_id": "RISKCORE_OIDC_CLIENT_ID",
    "client_secret": "RISKCORE_OIDC_CLIENT_SECRET",
    "redirect_uri": "RISKCORE_OIDC_REDIRECT_URI",
}
ALLOWED = "RISKCORE_ALLOWED_USERS"


def required() -> bool:
    """Any one variable turns sign-in on, so a slip in the others cannot leave the door open."""
    return any(
        value and (name == ALLOWED or name.startswith("RISKCORE_OIDC"))
        for name, value in os.environ.items()
    )


def provider() -> dict[str, Any]:
    """Streamlit's secrets for signing in."""
    if not required():
        return {}
    if missing := [name for name in (*VARIABLES.values(), ALLOWED) if not os.environ.get(name)]:
        raise RiskcoreError(f"Sign-in is only partly set up. Also set {', '.join(missing)}.")
    settings = {key: os.environ[name] for key, name in VARIABLES.items()}
    cookie_secret = os.environ.get("RISKCORE_COOKIE_SECRET") or secrets.token_hex(32)
    return {"auth": settings | {"cookie_secret": cookie_secret}}


def allowed(claims: Mapping[str, Any], listed: str) -> bool:
    """`listed` holds addresses and whole domains, as in "ann@example.org, @example.net"."""
    email = str(claims.get("email") or "")
    # Some providers never say whether an address is verified; one that says no is believed.
    verified = claims.get("email_verified", True) in (True, "true")
    name, _, domain = email.lower().partition("@")
    entries = listed.lower().replace(",", " ").split()
    matches = f"{name}@{domain}" in entries or f"@{domain}" in entries
    return bool(verified and email.isascii() and name and domain and matches)


def admit() -> None:
    """Go no further for anyone who may not use this server."""
    if not required():
        return
    if not st.user.get("is_logged_in"):
        st.title("riskcore", anchor=False)
        st.button("Sign in", on_click=st.login, type="primary")
        st.stop()
    if not allowed(st.user, os.environ[ALLOWED]):
        st.title("riskcore", anchor=False)
        problem(
            f"{st.user.get('email') or 'This account'} may not use this server. "
            "Ask whoever runs it to add your verified address to the list."
        )
        st.button("Sign out", on_click=st.logout)
        st.stop()
