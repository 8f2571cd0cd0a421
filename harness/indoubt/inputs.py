"""What users give us, in any command: reading their files, and telling them of a name that we do not know."""

import difflib
from collections.abc import Iterable
from pathlib import Path

from indoubt.errors import BadInput

MOST_BYTES = 32 * 2**20


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    choices = list(known)
    close = difflib.get_close_matches(str(name), choices, n=1)
    way_out = f'Did you mean "{close[0]}"?' if close else f"Choose from: {', '.join(choices[:25]) or 'none'}"
    return f'unknown {what} "{name}". {way_out}'


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise BadInput(f"{path}: the file is larger than the limit of {MOST_BYTES >> 20} MB")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BadInput(f"{path}: cannot read the file: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}:{line}: the file is not UTF-8 text. Save it as UTF-8") from None
    if "\0" in text:
        raise BadInput(f"{path}: the file holds NUL bytes, as UTF-16 does. Save it as UTF-8")
    return text
