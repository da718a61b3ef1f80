"""Optional OpenID Connect sign-in, for the people on the operator's list."""

import os
import secrets
import time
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
TRUST_EMAIL = "RISKCORE_OIDC_TRUST_EMAIL"  # for a provider that never marks an address as verified
HOURS = "RISKCORE_OIDC_HOURS"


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
    _lifetime()
    settings = {key: os.environ[name] for key, name in VARIABLES.items()}
    cookie_secret = os.environ.get("RISKCORE_COOKIE_SECRET") or secrets.token_hex(32)
    return {"auth": settings | {"cookie_secret": cookie_secret}}


def allowed(claims: Mapping[str, Any], listed: str) -> bool:
    """`listed` holds addresses and whole domains, as in "ann@example.org, @example.net"."""
    email = str(claims.get("email") or "")
    verified = claims.get("email_verified", os.environ.get(TRUST_EMAIL) == "1") in (True, "true")
    name, _, domain = email.lower().partition("@")
    entries = listed.lower().replace(",", " ").split()
    matches = f"{name}@{domain}" in entries or f"@{domain}" in entries
    return bool(verified and email.isascii() and name and domain and matches)


def _lifetime() -> int | None:
    """In seconds, if the operator has set one."""
    if not (hours := os.environ.get(HOURS)):
        return None
    if not hours.isdecimal() or not int(hours):
        raise RiskcoreError(f"Set {HOURS} to a whole number of at least 1, or unset it.")
    return 3600 * int(hours)


def signed_in(claims: Mapping[str, Any]) -> bool:
    """Streamlit's cookie lasts 30 days, whatever the provider said."""
    lifetime = _lifetime()
    until = claims.get("iat", 0) + lifetime if lifetime else claims.get("exp", 0)
    return bool(claims.get("is_logged_in")) and time.time() < until


def may_enter(claims: Mapping[str, Any]) -> bool:
    return not required() or (signed_in(claims) and allowed(claims, os.environ[ALLOWED]))


def over_tls() -> bool:
    return os.environ.get(VARIABLES["redirect_uri"], "").lower().startswith("https:")


def admit() -> None:
    """Go no further for anyone who may not use this server."""
    if not required():
        return
    if not signed_in(st.user):
        st.title("riskcore", anchor=False)
        if st.user.get("is_logged_in"):
            st.info("Your sign-in has run out.")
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
