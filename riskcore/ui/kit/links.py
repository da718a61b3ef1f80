"""A planning scenario as a link."""

import base64
import zlib

from riskcore import analyses
from riskcore.core.spec import Study
from riskcore.errors import SpecError

LONGEST = 6000  # characters; proxies refuse addresses from about 8,000


def encode(spec: Study) -> str:
    return base64.urlsafe_b64encode(zlib.compress(analyses.study_text(spec).encode())).decode()


def decode(code: str) -> Study:
    damaged = SpecError("This link is cut short or damaged. Ask for it again, or for its file.")
    unpacker = zlib.decompressobj()
    try:
        content = unpacker.decompress(base64.urlsafe_b64decode(code + "=="), 20 * LONGEST)
    except (ValueError, zlib.error):
        raise damaged from None
    if not unpacker.eof:  # half a study would be filled up with defaults
        raise damaged
    return analyses.parse_study(content)
