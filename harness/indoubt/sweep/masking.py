"""Keeps secrets out of a sweep's reports and files, which are often uploaded as CI artefacts.

Mask text before it is cut or wrapped, or else half of a secret is left that nothing recognises.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from urllib.parse import quote

from msgspec.structs import replace

from indoubt.recording import Change, Recording, Request, Row, Table
from indoubt.sql import tokens

MASK = "***"

_SHORTEST = 4
_LONG = 12  # a shorter secret, such as `postgres`, is masked only as a whole word
_MOST_LEARNT = 500
_PASSWORD = r"pass(?:word|wd|phrase)"
_SECRET_VARIABLE = re.compile(
    rf"{_PASSWORD}|secret|token|credential|apikey|(?:^|_)(?:key|pass|auth)(?:$|_)|.pwd$(?<!oldpwd)", re.I
)
_SECRET_COLUMN = re.compile(rf"{_PASSWORD}|secret|api_?key|private_?key|authorization", re.I)
_MENTIONS_A_PASSWORD = re.compile(rf"{_PASSWORD}|\bcrypt\s*\(", re.I)
_PLAIN_SETTING = re.compile(r"true|false|none|null|yes|off|\d{1,5}", re.I)
# In each, the group is the secret.
_SHAPES = re.compile(
    rf"""://[^\s/:@]*+:([^\s/]+)@
    |(?:authorization|api-key)\\?["']?\s*[:=,]\s*\\?["']?(?:(?:bearer|basic|token|digest)\s+)?([^\s"'\\]+)
    |\bbearer\s+([\w.~+/=-]{{8,}})
    |(?:{_PASSWORD}|\bpwd)\\?["']?(?:\s*[:=]\s*|\s+)[eE]?\\?(?:'+((?:[^']|''(?=[^';\s]))+)'|"((?:[^"\\]|\\[^"])+)\\?")
    |(?:{_PASSWORD}|\bpwd)=([^\s;&'"]+)
    |--{_PASSWORD}\s+([^\s'"]+)""",
    re.IGNORECASE | re.VERBOSE,
)


class Masker:
    def __init__(self, variables: Mapping[str, str], recordings: Iterable[Recording] = (), *more: str) -> None:
        named = (value for name, value in variables.items() if _SECRET_VARIABLE.search(name))
        inside = (secret for value in variables.values() for secret in _shaped(value))
        self._secrets = {*more, *named, *inside}
        for secret in (secret for recording in recordings for secret in _secrets_in(recording)):
            if len(self._secrets) < _MOST_LEARNT:
                self._secrets.add(secret)

    def text(self, text: str) -> str:
        return _SHAPES.sub(_without_its_secret, self._known.sub(MASK, text))

    def value(self, column: str, value: str) -> str:
        return MASK if _SECRET_COLUMN.search(column) else self.text(value)

    def sql(self, sql: str) -> str:
        """Any literal of a statement that speaks of a password may be that password."""
        if not _MENTIONS_A_PASSWORD.search(sql):
            return self.text(sql)
        pieces, at = [], 0
        for token in tokens(sql):
            if token.kind in ("text", "unclosed"):
                pieces += [sql[at : token.start], f"'{MASK}'"]
            elif token.kind == "body":
                is_code = _MENTIONS_A_PASSWORD.search(token.content)
                pieces += [sql[at : token.start], f"$${self.sql(token.content) if is_code else MASK}$$"]
            else:
                continue
            at = token.start + len(token.source)
        return self.text("".join([*pieces, sql[at:]]))

    def recording(self, recording: Recording) -> Recording:
        """Masked, and without what the run only read: the columns that it did not change, and the rows of replies."""
        return replace(
            recording,
            title=self.text(recording.title),
            references=[],
            intents=[
                replace(each, attempts=[replace(a, saw=self.text(a.saw)) for a in each.attempts])
                for each in recording.intents
            ],
            requests=[self._request(request) for request in recording.requests],
            events=[replace(event, text=self.text(event.text)) for event in recording.events],
            transactions=[
                replace(
                    commit, changes=[self._change(each, recording.tables.get(each.table)) for each in commit.changes]
                )
                for commit in recording.transactions
            ],
        )

    def _request(self, request: Request) -> Request:
        hide_all, answer = _MENTIONS_A_PASSWORD.search(request.sql), request.answer
        return replace(
            request,
            sql=self.sql(request.sql),
            params=[value and (MASK if hide_all else self.text(value)) for value in request.params],
            answer=answer and replace(answer, values=[], message=answer.message and self.text(answer.message)),
        )

    def _change(self, change: Change, table: Table | None) -> Change:
        old, new = change.old, change.new
        kept = {
            *(table.key if table else ()),
            *(name for name in new or () if not old or old.get(name) != (new or {})[name]),
        }
        return replace(change, old=self._row(old, kept), new=self._row(new, kept))

    def _row(self, row: Row | None, kept: set[str]) -> Row | None:
        return row and {name: value and self.value(name, value) for name, value in row.items() if name in kept}

    @cached_property
    def _known(self) -> re.Pattern[str]:
        patterns = []
        worth_hiding = (each for each in self._secrets if len(each) >= _SHORTEST and not _PLAIN_SETTING.fullmatch(each))
        for secret in sorted(worth_hiding, key=len, reverse=True):
            raw = secret.encode(errors="surrogateescape")
            # As it stands in a URL, in an SQL literal, and in a parameter that was sent in binary.
            forms = "|".join(map(re.escape, {secret, quote(raw, safe=""), secret.replace("'", "''")}))
            patterns += [forms if len(secret) >= _LONG else rf"(?<![^\W_])(?:{forms})(?![^\W_])", raw.hex()]
        return re.compile("|".join(patterns) or "(?!)")


def _shaped(text: str) -> Iterator[str]:
    return (match[match.lastindex or 0] for match in _SHAPES.finditer(text))


def _secrets_in(recording: Recording) -> Iterator[str]:
    """Those that a program may also print, or send in another statement."""
    for request in recording.requests:
        yield from (secret for text in (request.sql, *request.params) if text for secret in _shaped(text))
    tables = {change.table: change.new for commit in recording.transactions for change in commit.changes if change.new}
    for row in tables.values():
        yield from (value for column, value in row.items() if value and _SECRET_COLUMN.search(column))


def _without_its_secret(match: re.Match[str]) -> str:
    start, end = (at - match.start() for at in match.span(match.lastindex or 0))
    return match[0][:start] + MASK + match[0][end:]
