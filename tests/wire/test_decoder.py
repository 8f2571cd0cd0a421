"""Each conversation is fed whole, a byte at a time, and in random pieces."""

import struct
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indoubt.wire.decoder import PostgresFraming, message
from indoubt.wire.framing import ProtocolError


def q(sql):
    return message(b"Q", sql.encode() + b"\0")


def parse(sql, name=""):
    return message(b"P", f"{name}\0{sql}\0".encode() + b"\0\0")


def values(*items):
    packed = (struct.pack("!i", -1) if item is None else struct.pack("!i", len(item)) + item for item in items)
    return struct.pack("!H", len(items)) + b"".join(packed)


def bind(*params, name="", binary=False):
    formats = struct.pack("!HH", 1, 1) if binary else b"\0\0"
    return message(b"B", f"\0{name}\0".encode() + formats + values(*params) + b"\0\0")


def done(tag):
    return message(b"C", tag.encode() + b"\0")


def error(state):
    return message(b"E", f"VERROR\0C{state}\0Mno\0\0".encode())


EXECUTE, SYNC, FLUSH, DESCRIBE = message(b"E", b"\0\0\0\0\0"), message(b"S"), message(b"H"), message(b"D", b"S\0")
PARSED, BOUND, READY, IN_TRANSACTION = message(b"1"), message(b"2"), message(b"Z", b"I"), message(b"Z", b"T")
COPY_IN, DATA, COPY_DONE = message(b"G", b"\0\0\0"), message(b"d", b"1\n"), message(b"c")
COPY = "COPY t FROM STDIN"

# Turns of (client bytes, server bytes), and each request as (kind, sql, params, tag or error).
CONVERSATIONS = {
    "simple": (
        [(q("BEGIN; X"), done("BEGIN") + done("UPDATE 2") + IN_TRANSACTION)],
        [("execute", "BEGIN; X", [], "UPDATE 2")],
    ),
    "extended": (
        [(parse("X $1") + bind(b"a", None) + EXECUTE + SYNC, PARSED + BOUND + done("UPDATE 1") + READY)],
        [("execute", "X $1", ["a", None], "UPDATE 1")],
    ),
    "a prepared statement has no text": (
        [
            (parse("X $1", "s") + SYNC, PARSED + READY),
            (bind(b"\1", name="s", binary=True) + EXECUTE + SYNC, BOUND + done("UPDATE 1") + READY),
        ],
        [("prepare", "X $1", [], ""), ("execute", "X $1", ["\\x01"], "UPDATE 1")],
    ),
    "a prepare gets no ReadyForQuery": (
        [(parse("X") + DESCRIBE + FLUSH, PARSED + message(b"t", b"\0\0") + message(b"n"))],
        [("prepare", "X", [], "")],
    ),
    "a pipeline commits at a bare Sync": (
        [(parse("X") + bind() + EXECUTE + FLUSH, PARSED + BOUND + done("UPDATE 1")), (FLUSH, b""), (SYNC, READY)],
        [("execute", "X", [], "UPDATE 1"), ("sync", "", [], "")],
    ),
    "an error skips to the Sync": (
        [
            (parse("X") + bind() + EXECUTE + FLUSH + parse("Y") + bind() + EXECUTE + FLUSH, error("42601")),
            (SYNC + q("Z"), READY + done("SELECT 0") + READY),
        ],
        [
            ("execute", "X", [], "42601"),
            ("execute", "Y", [], ""),
            ("sync", "", [], ""),
            ("execute", "Z", [], "SELECT 0"),
        ],
    ),
    "the commit fails after the row": (
        [(parse("X") + bind() + EXECUTE + SYNC, PARSED + BOUND + done("INSERT 0 1") + error("23505") + READY)],
        [("execute", "X", [], "23505")],
    ),
    "copy": (
        [(q(COPY), COPY_IN), (DATA + COPY_DONE, done("COPY 1") + READY)],
        [("copy-start", COPY, [], ""), ("copy-data", COPY, ["1\n"], "COPY 1")],
    ),
    "copy ignores the first Sync": (
        [
            (parse(COPY) + bind() + EXECUTE + SYNC, PARSED + BOUND + COPY_IN),
            (DATA + COPY_DONE + SYNC, done("COPY 1") + READY),
        ],
        [("copy-start", COPY, [], ""), ("copy-data", COPY, ["1\n"], "COPY 1")],
    ),
    "copy data that does not wait": (
        [(q(COPY) + DATA + COPY_DONE, COPY_IN + done("COPY 1") + READY)],
        [("copy-start", COPY, [], ""), ("copy-data", COPY, ["1\n"], "COPY 1")],
    ),
    "copy fails before its end": (
        [(q(COPY), COPY_IN), (DATA, error("22P02") + READY), (COPY_DONE + q("Z"), done("SELECT 0") + READY)],
        [("copy-start", COPY, [], ""), ("copy-data", COPY, ["1\n"], "22P02"), ("execute", "Z", [], "SELECT 0")],
    ),
    "the server speaks unasked": (
        [(b"", message(b"A", b"\0\0\0\0c\0\0")), (q("X"), message(b"S", b"a\0b\0") + done("SET") + READY)],
        [("execute", "X", [], "SET")],
    ),
}


def converse(turns, cut):
    framing, finished, relayed = PostgresFraming(), [], [b"", b""]
    for from_client, from_server in turns:
        segments = []
        for packet in (packet for piece in cut(from_client) for packet in framing.from_client(piece)):
            relayed[0] += packet.data
            segments += framing.expect(packet)
        segments += [segment for piece in cut(from_server) for segment in framing.from_server(piece)]
        relayed[1] += b"".join(segment.data for segment in segments)
        finished += [segment.packet for segment in segments if segment.last]
    assert relayed == [b"".join(side) for side in zip(*turns, strict=True)]
    return [(packet.kind, packet.sql, packet.params, packet.answer.error or packet.answer.tag) for packet in finished]


def pieces_of(size):
    return lambda data: [data[at : at + size] for at in range(0, len(data), size)]


@pytest.mark.parametrize("size", [1, 2, 7, 10_000])
@pytest.mark.parametrize("name", CONVERSATIONS)
def test_requests_and_answers_are_paired_and_no_byte_is_lost(name, size):
    turns, requests = CONVERSATIONS[name]
    assert converse(turns, pieces_of(size)) == requests


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(list(CONVERSATIONS.values())), max_size=6), st.integers(1, 40))
def test_one_conversation_leaves_nothing_behind_for_the_next(conversations, size):
    turns = [(b"", b""), *(turn for turns, _ in conversations for turn in turns)]
    assert converse(turns, pieces_of(size)) == [request for _, requests in conversations for request in requests]


def test_an_answer_holds_its_rows_its_warning_and_its_transaction_state():
    framing = PostgresFraming()
    [packet] = framing.from_client(q("X"))
    framing.expect(packet)
    warning = message(b"N", b"VWARNING\0Mcareful\0\0")
    framing.from_server(message(b"D", values(b"a", None)) * 50 + warning + done("SELECT 50") + IN_TRANSACTION)
    answer = packet.answer
    assert (answer.rows, answer.message, answer.in_transaction) == (50, "careful", True)
    assert answer.values == [["a", None]] * 10


def test_an_impossible_length_is_refused_at_once():
    with pytest.raises(ProtocolError):
        PostgresFraming().from_client(b"Q\x7f\xff\xff\xff")


NOISE = st.builds(
    message, st.sampled_from([bytes([kind]) for kind in b"QFSHPBEXCDdcfZNG123TnIs"]), st.binary(max_size=12)
)


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.booleans(), NOISE | st.binary(max_size=6)), max_size=12))
def test_noise_is_relayed_or_refused_and_no_request_is_answered_twice(turns):
    framing, finished = PostgresFraming(), []
    with suppress(ProtocolError):
        for from_client, data in turns:
            if from_client:
                segments = [segment for packet in framing.from_client(data) for segment in framing.expect(packet)]
            else:
                segments = framing.from_server(data)
            finished += [segment.packet for segment in segments if segment.last]
    assert len(finished) == len(set(finished))
