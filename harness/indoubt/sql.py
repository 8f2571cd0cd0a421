"""The one SQL tokenizer, and the few commands that the package has to recognise.

It takes any text, valid or not, and never builds a tree. Comments are dropped. Tokens come lazily, so asking how a
long statement starts costs little.
"""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

_TOKEN = re.compile(
    r"""--[^\n\r]*+|(?P<comment>/\*)
    |(?P<text>[eE]'(?:[^'\\]++|\\.|'')*+'|'[^']*+(?:''[^']*+)*+')
    |(?P<body>(?P<tag>\$(?:[^\W\d]\w*+)?\$).*?(?P=tag))
    |(?P<name>"[^"]*+(?:""[^"]*+)*+")
    |(?P<unclosed>(?:[eE]?'|"|\$(?:[^\W\d]\w*+)?\$).*)
    |(?P<param>\$\d++)
    |(?P<number>\d++(?:\.\d*+)?+(?!\w))
    |(?P<word>\w[\w$]*+)
    |(?P<sign>\S)""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_COMMITS = {(verb, *noise) for verb in ("commit", "end") for noise in ((), ("work",), ("transaction",))}


class Token(NamedTuple):
    kind: str
    """`word`, a quoted `name`, `text`, a dollar-quoted `body`, `number`, `param`, `sign`, or `unclosed` for a quote or
    a comment that never ends."""
    source: str
    start: int

    @property
    def content(self) -> str:
        """Without its quotes. A word is in lower case, as the server reads it."""
        source = self.source
        match self.kind:
            case "word":
                return source.lower()
            case "text" | "name":
                quote = source[-1]
                return source[source.index(quote) + 1 : -1].replace(quote * 2, quote)
            case "body":
                tag = source.index("$", 1) + 1
                return source[tag:-tag]
        return source


def tokens(sql: str) -> Iterator[Token]:
    at = 0
    while match := _TOKEN.search(sql, at):
        kind, at = match.lastgroup, match.end()
        if kind == "comment":
            if (end := _end_of_comment(sql, at)) is None:
                yield Token("unclosed", sql[match.start() :], match.start())
                return
            at = end
        elif kind:
            yield Token(kind, match[0], match.start())


def _end_of_comment(sql: str, at: int) -> int | None:
    depth = 1
    for edge in _COMMENT_EDGE.finditer(sql, at):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    return None


def keywords(sql: str, most: int | None = None) -> tuple[str, ...]:
    """Its first tokens, less semicolons. Only words are in lower case, so nothing in quotes reads as a keyword."""
    kept = (token for token in tokens(sql) if token.source != ";")
    return tuple(token.content if token.kind == "word" else token.source for token in islice(kept, most))


def statements(sql: str) -> list[str]:
    """The text of each. A semicolon ends none inside brackets, or inside a routine's BEGIN ATOMIC."""
    found: list[str] = []
    start, depth, blocks, previous = None, 0, 0, ""
    for token in tokens(sql):
        word = token.content if token.kind in ("word", "sign") else ""
        if word == ";" and depth <= 0 and not blocks:
            found += [] if start is None else [sql[start : token.start]]
            start = None
        elif start is None:
            start = token.start
        depth += (word == "(") - (word == ")")
        if (previous, word) == ("begin", "atomic") or (blocks and word == "case"):
            blocks += 1
        elif blocks and word == "end":
            blocks -= 1
        previous = word
    return found if start is None else [*found, sql[start:]]


def is_begin(sql: str) -> bool:
    return keywords(sql, 1) in (("begin",), ("start",)) and len(statements(sql)) == 1


def is_commit(sql: str) -> bool:
    return keywords(sql, 3) in _COMMITS


def copies(sql: str, direction: str, stream: str) -> bool:
    """Whether it is, say, a COPY `from` `stdin`."""
    return keywords(sql, 1) == ("copy",) and (direction, stream) in pairwise(keywords(sql))


def transaction_named(sql: str, *command: str) -> str | None:
    """The name that it gives to a command of two-phase commit, such as `prepare` `transaction`."""
    for statement in statements(sql):
        if keywords(statement, 2) == command:
            return next((token.content for token in islice(tokens(statement), 2, 3)), None)
    return None
