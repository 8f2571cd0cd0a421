"""Keeps secrets out of a sweep's reports and files, which are often uploaded as CI artefacts.

Mask text before it is cut or wrapped, or else half of a secret is left that nothing recognises.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from urllib.parse import quote

from msgspec.structs import replace

from indoubt.recording import Change, Recording, Request, Row, Table
from indoubt.sql import tokens

MASK = "***"

_SHORTEST = 4
_LONG = 12  # a shorter secret, such as `postgres`, is masked only as a whole word
_MOST_LEARNT = 500
_SECRET_WORD = r"pass(?:word|wd|phrase)|secret|token(?!s)|credential|(?:api|private|access)[_-]?key|authorization"
_SECRET_VARIABLE = re.compile(rf"{_SECRET_WORD}|(?:^|_)(?:key|pass|auth)(?:$|_)|.pwd$(?<!oldpwd)", re.IGNORECASE)
_MENTIONS_A_SECRET = re.compile(rf"{_SECRET_WORD}|\bcrypt\s*\(", re.IGNORECASE)
_PLAIN_SETTING = re.compile(r"true|false|none|null|yes|off|\d{1,5}", re.IGNORECASE)
_QUOTED = r"""[eEb]?\\?(?:'+((?:[^']|''(?=[^';\s]))+)'|"((?:[^"\\]|\\[^"])+)\\?")"""
# In each, the group is the secret.
_SHAPES = re.compile(
    rf"""://[^\s/:@]*+:(?!\d+/)(\S+)@
    |authorization\\?["']?\s*[:=,]\s*(?:{_QUOTED}|(?!\$\d)([^\r\n"']+))
    |\bbearer\s+([\w.~+/=-]{{8,}})
    |(?:{_SECRET_WORD}|\bpwd|(?-i:_(?:KEY|PASS|PWD|AUTH)))(?:[_-]\w*)?\\?["']?\s*[:=]\s*(?:{_QUOTED}|(?!\$\d)([^\s;'"]+))
    |password\s+{_QUOTED}
    |--[\w-]*?(?:{_SECRET_WORD})\s+(?:{_QUOTED}|([^\s'"]+))
    |(?:\s-u|--user)\s+['"]?[^\s:'"]+:([^\s'"]+)""",
    re.IGNORECASE | re.VERBOSE,
)


class Masker:
    def __init__(self, variables: Mapping[str, str], recordings: Sequence[Recording] = (), *commands: str) -> None:
        """The first recording is of a clean run."""
        named = (value for name, value in variables.items() if _SECRET_VARIABLE.search(name))
        texts = (*variables.values(), *commands, *(recording.title for recording in recordings[:1]))
        self._secrets = {*named, *(secret for text in texts for secret in _shaped(text))}
        self._private = _unchanged_values(recordings[0]) if recordings else set()
        """What a statement may not show as a parameter or a literal."""
        for secret in (secret for recording in recordings for secret in _secrets_in(recording)):
            (self._secrets if len(self._secrets) < _MOST_LEARNT else self._private).add(secret)

    def text(self, text: str) -> str:
        return _SHAPES.sub(_without_its_secret, self._known.sub(MASK, text))

    def value(self, column: str, value: str) -> str:
        return MASK if _is_secret(column) else self.text(value)

    def sql(self, sql: str) -> str:
        """Any literal of a statement that speaks of a secret may be that secret."""
        hide_all, pieces, at = _MENTIONS_A_SECRET.search(sql), [], 0
        for token in tokens(sql) if hide_all or self._private else ():
            if token.kind == "body" and _MENTIONS_A_SECRET.search(token.content):  # code, with literals of its own
                shown = f"$${self.sql(token.content)}$$"
            elif (hide_all and token.kind in ("text", "body", "unclosed")) or (
                token.kind in ("text", "number") and token.content in self._private
            ):
                shown = f"'{MASK}'"
            else:
                continue
            pieces += [sql[at : token.start], shown]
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
        hide_all, answer = _MENTIONS_A_SECRET.search(request.sql), request.answer
        return replace(
            request,
            sql=self.sql(request.sql),
            params=[
                value and (MASK if hide_all or value in self._private else self.text(value)) for value in request.params
            ],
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
    for change in (change for commit in recording.transactions for change in commit.changes):
        for column in _secret_columns(tuple(change.new or ())):
            yield from filter(None, [(change.new or {})[column]])


@lru_cache(1024)
def _secret_columns(columns: tuple[str, ...]) -> list[str]:
    return list(filter(_is_secret, columns))


@lru_cache(1024)
def _is_secret(column: str) -> bool:
    return _MENTIONS_A_SECRET.search(column) is not None


def _unchanged_values(recording: Recording) -> set[str]:
    """An ORM may send every column of a row back in order to change one."""
    unchanged, needed = set[str | None](), set[str | None]()
    for change in (change for commit in recording.transactions for change in commit.changes if change.old):
        key = recording.tables.get(change.table, Table()).key
        for column, value in (change.new or {}).items():
            (needed if column in key or value != (change.old or {}).get(column) else unchanged).add(value)
    return {value for value in unchanged - needed if value and len(value) >= _SHORTEST}


def _without_its_secret(match: re.Match[str]) -> str:
    start, end = (at - match.start() for at in match.span(match.lastindex or 0))
    return match[0][:start] + MASK + match[0][end:]
