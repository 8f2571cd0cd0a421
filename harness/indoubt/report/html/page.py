"""Puts a page together: the shell, its style, its script and the cases, under a policy that allows nothing else."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path

import msgspec

from indoubt.report.html.entries import Entry
from indoubt.text import plain, plain_lines

_DATA = "<entries/>"  # users' text is escaped, so it cannot hold this
_SOURCES = Path(__file__).parent
_STYLES = ("page.css", "diagram.css")
_SCRIPTS = ("dom.js", "diagram.js", "case.js", "list.js", "grids.js")


def page(template: str, entries: Iterable[Entry], **context: object) -> Iterator[bytes]:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined
    from markupsafe import Markup

    environment = Environment(
        loader=FileSystemLoader(_SOURCES),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: plain_lines(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["plain"] = plain
    style, script = _joined(_STYLES), _joined(_SCRIPTS)
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; base-uri 'none'; form-action 'none'"
    )
    inlined = {"policy": Markup(policy), "style": Markup(style), "script": Markup(script), "data": Markup(_DATA)}
    before, after = environment.get_template(template).render(inlined | context).split(_DATA)
    yield f"{before}[".encode()
    for number, entry in enumerate(entries):
        # Without `<`, nothing in the data can end its script element.
        yield (b"," if number else b"") + msgspec.json.encode(entry).replace(b"<", rb"\u003c")
    yield f"]{after}".encode()


def _joined(names: Sequence[str]) -> str:
    return "\n".join((_SOURCES / name).read_text(encoding="utf-8") for name in names)


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
