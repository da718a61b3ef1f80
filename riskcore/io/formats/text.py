"""Bytes as text."""

from bs4.dammit import UnicodeDammit


def decode(data: bytes) -> str:
    """By the byte-order mark; else as UTF-8 if it is valid; else as Western European."""
    if not data:
        return ""
    return UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""
