"""Strikes inside one request: holds back only its commit, or has the server fail one of its statements.

The request goes to the server in parts, unseen by the client, which then gets their answers as one.
"""

import secrets
from collections.abc import Awaitable, Callable
from itertools import takewhile

from indoubt.sql import is_begin, keywords, statements
from indoubt.wire.decoder import FLUSH, SYNC, message, packet_of, query, without
from indoubt.wire.framing import Packet
from indoubt.wire.link import Exchange
from indoubt.wire.postgres_link import PostgresLink

_NOT_IN_A_BLOCK = ("25001", "2D000")  # as VACUUM, or a procedure that commits
_MESSAGES = {
    "57014": "canceling statement due to statement timeout",
    "40001": "could not serialize access due to concurrent update",
}


def commits(statement: str) -> bool:
    return keywords(statement, 1) in (("commit",), ("end",))


def can_fail(sql: str) -> bool:
    """A server does not time out on opening or abandoning a transaction."""
    return any(not _opens(each) and keywords(each, 1) not in (("rollback",), ("abort",)) for each in statements(sql))


async def hold_commit(exchange: Exchange, meanwhile: Callable[[], Awaitable[None]]) -> None:
    """The server runs all that comes before the commit. Where nothing does, the request as a whole waits."""
    link, packet = exchange.link, exchange.packet
    assert isinstance(link, PostgresLink)
    await link.drained()
    said = _statements(packet)
    end = next((index for index, each in enumerate(said) if commits(each)), len(said))
    is_in_a_block = link.in_transaction or any(map(is_begin, said[:end]))
    if end and packet.messages.endswith((b"Q", b"S")) and (end < len(said) or not is_in_a_block):
        await link.mark(exchange)
        head, tail = _split(packet, end)
        # A simple query commits as it ends, unless it is inside a block.
        if wraps := _is_simple(packet) and not is_in_a_block:
            await link.ask(query("BEGIN"))
        answer = without(await link.ask(head), b"Z")
        if wraps and head.answer.error in _NOT_IN_A_BLOCK:
            await link.ask(query("ROLLBACK"))
        else:
            await meanwhile()
            if _is_simple(packet) and head.answer.error:  # the rest is skipped
                answer += without(await link.ask(query("ROLLBACK" if wraps else "")), b"CI")
            elif tail:
                answer += await link.ask(tail)
            else:
                answer += without(await link.ask(query("COMMIT")), b"C")
            link.answer(exchange, answer)
            return
    await meanwhile()
    await link.deliver(exchange)
    await exchange.over.wait()


async def fail(exchange: Exchange, sqlstate: str | None) -> None:
    """The server raises the error, so the transaction really aborts. By default it is 57014, or 40001 at a commit."""
    link, packet = exchange.link, exchange.packet
    assert isinstance(link, PostgresLink)
    if packet.kind == "copy-data":  # in the middle of a COPY the server takes no query
        failure = message(b"f", b"the request failed\0") + SYNC * packet.messages.endswith(b"S")
        exchange.packet = packet_of(failure, "copy-data")
        await link.deliver(exchange)
        return
    await link.drained()
    await link.mark(exchange)
    said, answer = _statements(packet), b""
    if opening := len(list(takewhile(_opens, said[:-1]))):
        answer = without(await link.ask(_split(packet, opening)[0]), b"Z")
    at_a_commit = commits(said[opening]) if said else packet.kind == "sync"
    if at_a_commit and said:  # a COMMIT that fails ends its transaction
        await link.ask(query("ROLLBACK"))
    code = sqlstate or ("40001" if at_a_commit else "57014")
    text = "the request failed" if sqlstate else _MESSAGES[code]
    raising = f"DO $$BEGIN RAISE '{text}' USING ERRCODE = '{code}'; END$$"
    if packet.messages.endswith((b"Q", b"F")):
        link.answer(exchange, answer + await link.ask(query(raising)))
        return
    # It has a name, so as to leave the client's unnamed statement alone.
    name = f"indoubt_{secrets.token_hex(4)}\0".encode()
    steps = (
        message(b"P", name + raising.encode() + bytes(3)),
        message(b"B", name * 2 + bytes(6)),
        message(b"E", name + bytes(4)),
    )
    ending = SYNC if packet.messages.endswith(b"S") else FLUSH
    link.answer(exchange, answer + without(await link.ask(packet_of(b"".join(steps) + ending)), b"12"))


def _opens(statement: str) -> bool:
    return is_begin(statement) or keywords(statement, 1) == ("savepoint",)


def _is_simple(packet: Packet) -> bool:
    return packet.messages == b"Q" and packet.data.startswith(b"Q")


def _statements(packet: Packet) -> list[str]:
    """Empty for a request that cannot be split."""
    if _is_simple(packet):
        return statements(packet.data[5:-1].decode(errors="surrogateescape"))  # it may be in any client encoding
    return [] if b"Q" in packet.messages else [sql for _, sql in packet.executes]


def _split(packet: Packet, index: int) -> tuple[Packet, Packet | None]:
    """Before that statement, which is not the first."""
    if _is_simple(packet):
        said = _statements(packet)
        return query("\n;".join(said[:index])), query("\n;".join(said[index:])) if said[index:] else None
    end, _ = packet.executes[index - 1]
    return packet_of(packet.data[:end] + FLUSH), packet_of(packet.data[end:])
