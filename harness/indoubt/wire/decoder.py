"""Splits PostgreSQL's protocol, after start-up, into requests and their answers. No I/O.

The rules that it obeys:
- A request ends where a client may wait: at Query, FunctionCall, Sync, Flush, or the end of a Query's COPY data.
- Each message is answered in order, and `_ENDED_BY` says which server message ends its answer.
- After an error in the extended protocol, the server skips everything up to the next Sync.
- While COPY FROM takes data, Sync is ignored. CopyDone then gets the rest of the COPY command's answer.
- CopyDone outside a COPY is ignored.
- Replication is a COPY in both directions, and the server waits for each message of the client's.
- A prepared statement runs with no SQL text, so names are remembered.
"""

import struct
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from indoubt.recording import RequestKind
from indoubt.wire.framing import Packet, ProtocolError, Segment

_KEPT_ROWS = 10
_KEPT_CHARACTERS = 10_000
_LONGEST_MESSAGE = 1 << 30  # the server's own limit
_COPY_SLICE = 1 << 20

_QUERY, _CALL, _SYNC, _PARSE, _BIND, _EXECUTE, _COPY_DATA = b"QFSPBEd"
_READY, _ERROR, _NOTICE, _COMPLETE, _ROW, _COPY_IN, _COPY_BOTH = b"ZENCDGW"
_ENDS_REQUEST = frozenset(b"QFSHX")
_ENDS_COPY = frozenset(b"cf")
_ENDED_BY = {
    ord(message): frozenset(endings.encode())
    for message, endings in {
        "Q": "Z", "F": "Z", "S": "Z", "P": "1", "B": "2", "C": "3", "D": "Tn", "E": "CIs", "c": "", "f": "",
    }.items()
}  # fmt: skip
_INTEGER_SIZES = {21: 2, 23: 4, 20: 8}  # by the OIDs of smallint, integer and bigint
_HEADER = struct.Struct("!BI")
_INT16 = struct.Struct("!H")
_INT32 = struct.Struct("!i")


def message(kind: bytes, body: bytes = b"") -> bytes:
    return _HEADER.pack(kind[0], len(body) + 4) + body


GOODBYE, SYNC, FLUSH = message(b"X"), message(b"S"), message(b"H")


def query(sql: str) -> Packet:
    return Packet(message(b"Q", sql.encode(errors="surrogateescape") + b"\0"), "execute", messages=b"Q")


def packet_of(data: bytes, kind: RequestKind = "execute") -> Packet:
    """For whole messages that the proxy sends of its own accord."""
    return Packet(data, kind, messages=bytes(each[0] for each in _Messages().feed(data) if each[0] in _ENDED_BY))


def without(data: bytes, kinds: bytes) -> bytes:
    """These whole messages, less those of some types."""
    return b"".join(each for each in _Messages().feed(data) if each[0] not in kinds)


class _Messages:
    """Cuts a byte stream into whole messages."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[bytes]:
        buffer = self._buffer
        buffer += data
        while len(buffer) >= _HEADER.size:
            _, length = _HEADER.unpack_from(buffer)
            if not 4 <= length <= _LONGEST_MESSAGE:
                raise ProtocolError(f"a message claims a length of {length}")
            if len(buffer) <= length:
                return
            whole = bytes(buffer[: length + 1])
            del buffer[: length + 1]
            yield whole


class PostgresFraming:
    def __init__(self) -> None:
        self._requests = _RequestReader()
        self._answers = _AnswerReader()

    def from_client(self, data: bytes) -> list[Packet]:
        return self._requests.feed(data, 0 if self._answers.replicating else _COPY_SLICE)

    @property
    def in_transaction(self) -> bool:
        return self._answers.in_transaction

    def last_words(self) -> list[Packet]:
        return self._requests.last_words()

    def expect(self, packet: Packet) -> list[Segment]:
        return self._answers.expect(packet)

    def from_server(self, data: bytes) -> list[Segment]:
        try:
            return self._answers.feed(data)
        except (ValueError, struct.error) as error:
            raise ProtocolError(f"a server message is malformed: {error}") from error


class _RequestReader:
    def __init__(self) -> None:
        self._messages = _Messages()
        self._statements: dict[bytes, str] = {}
        self._types: dict[bytes, tuple[int, ...]] = {}
        self._portals: dict[bytes, str] = {}
        self._latest_sql = ""
        self._extended = False
        self._copied = b""
        self._begin()

    def _begin(self) -> None:
        self._data = bytearray()
        self._answered = bytearray()
        self._prepared: list[str] = []
        self._executed: list[str] = []
        self._executes: list[tuple[int, str]] = []
        self._params: list[str | None] = []

    def feed(self, data: bytes, copy_slice: int) -> list[Packet]:
        packets = []
        for whole in self._messages.feed(data):
            kind = whole[0]
            self._data += whole
            with suppress(ValueError, struct.error):  # the server answers a malformed message with an error
                self._note(kind, whole[5:])
            if kind in _ENDED_BY:
                self._answered.append(kind)
            ends_copy = kind in _ENDS_COPY and not self._extended
            if kind in _ENDS_REQUEST or ends_copy or (kind == _COPY_DATA and len(self._data) >= copy_slice):
                packets.append(self._finish())
        return packets

    def last_words(self) -> list[Packet]:
        if not self._answered:
            return []
        self._data += GOODBYE  # nothing else would end its answer
        return [self._finish()]

    def _note(self, kind: int, body: bytes) -> None:
        if kind in (_QUERY, _EXECUTE):
            self._extended, self._copied = kind == _EXECUTE, b""
        if kind == _QUERY:
            self._executed.append(_text(body[:-1]))
        elif kind == _PARSE:
            name, sql, rest = body.split(b"\0", 2)
            self._statements[name] = _text(sql)
            self._prepared.append(self._statements[name])
            self._types[name] = struct.unpack_from(f"!{_INT16.unpack_from(rest)[0]}I", rest, 2)
        elif kind == _BIND:
            portal, statement, rest = body.split(b"\0", 2)
            self._portals[portal] = self._statements.get(statement, f"EXECUTE {_text(statement)}")
            (formats,) = _INT16.unpack_from(rest)
            binary = struct.unpack_from(f"!{formats}H", rest, 2)
            self._params += _values(rest, 2 + 2 * formats, binary, self._types.get(statement, ()))
        elif kind == _EXECUTE:
            portal = body.split(b"\0", 1)[0]
            self._executed.append(self._portals.get(portal, f"FETCH {_text(portal)}"))
            self._executes.append((len(self._data), self._executed[-1]))
        elif kind == _CALL:
            self._executed.append(f"(call of function {_INT32.unpack_from(body)[0]})")
        elif kind == _COPY_DATA and len(self._copied) < _KEPT_CHARACTERS:
            self._copied += body[:_KEPT_CHARACTERS]

    def _finish(self) -> Packet:
        kind: RequestKind | None = "sync" if self._answered else None
        sql = ""
        if self._executed:
            kind, sql, self._latest_sql = "execute", "; ".join(self._executed), self._executed[-1]
        elif self._prepared:
            kind, sql = "prepare", "; ".join(self._prepared)
        elif _ENDS_COPY.intersection(self._answered):
            kind, sql = "copy-data", self._latest_sql
            self._params, self._copied = [_text(self._copied[:_KEPT_CHARACTERS])], b""
        packet = Packet(bytes(self._data), kind, sql, self._params, bytes(self._answered), self._executes)
        self._begin()
        return packet


class _AnswerReader:
    def __init__(self) -> None:
        self._messages = _Messages()
        self._owed: deque[tuple[int, Packet, bool]] = deque()
        self._skipping = False
        self._copying: int | None = None  # the type of the message that began the COPY
        self._copy_error = b""  # it came before the end of the data that it answers
        self.in_transaction = False
        self.replicating = False

    def expect(self, packet: Packet) -> list[Segment]:
        if self._copy_error and packet.kind == "copy-data":
            _note_answer(packet, _ERROR, self._copy_error)
        self._copy_error = b""
        last = len(packet.messages) - 1
        self._owed.extend((kind, packet, index == last) for index, kind in enumerate(packet.messages))
        return list(self._pass_over_ignored())

    def feed(self, data: bytes) -> list[Segment]:
        segments = []
        run = bytearray()
        for whole in self._messages.feed(data):
            run += whole
            kind = whole[0]
            if kind == _READY:
                self.in_transaction, self._skipping = whole[5:] != b"I", False
            if not self._owed:
                if kind == _ERROR and self._copying:
                    self._skipping, self._copying, self._copy_error = self._copying == _EXECUTE, None, whole
                continue
            owed, packet, last = self._owed[0]
            _note_answer(packet, kind, whole)
            if self._ends(owed, packet, kind):
                self._owed.popleft()
                packet.answer.in_transaction = self.in_transaction
                if last:
                    segments.append(Segment(bytes(run), packet, True))
                    run.clear()
                for ended in self._pass_over_ignored():
                    segments.append(ended._replace(data=bytes(run)))
                    run.clear()
        if run:
            segments.append(Segment(bytes(run), self._owed[0][1] if self._owed else None, False))
        return segments

    def _ends(self, owed: int, packet: Packet, kind: int) -> bool:
        if kind in (_COPY_IN, _COPY_BOTH):
            self._copying, self.replicating = owed, kind == _COPY_BOTH
            if _ENDS_COPY.isdisjoint(packet.messages):
                packet.kind = "copy-start"
            return True
        if kind == _ERROR and _READY not in _ENDED_BY[owed]:
            self._skipping = True
            return True
        return kind in _ENDED_BY[owed]

    def _pass_over_ignored(self) -> Iterator[Segment]:
        while self._owed:
            owed, packet, last = self._owed[0]
            ends_copy = owed in _ENDS_COPY
            if self._copying and ends_copy:
                self._owed[0], self._copying = (self._copying, packet, last), None
                return
            if owed == _SYNC and not self._copying:
                self._skipping = False
                return
            if not (self._skipping or ends_copy or owed == _SYNC):
                return
            self._owed.popleft()
            if last:
                packet.answer.in_transaction = self.in_transaction
                yield Segment(b"", packet, True)


def _note_answer(packet: Packet, kind: int, whole: bytes) -> None:
    answer = packet.answer
    if kind == _ROW:
        if len(answer.values) < _KEPT_ROWS:
            answer.values.append(_values(whole, 5, ()))
    elif kind == _COMPLETE:
        answer.tag = _text(whole[5:-1])
        count = answer.tag.rpartition(" ")[2]
        answer.rows = int(count) if count.isdecimal() else None
    elif kind in (_ERROR, _NOTICE) and answer.error is None:
        fields = {field[:1]: field[1:] for field in whole[5:].split(b"\0")}
        if kind == _ERROR:
            answer.error = _text(fields.get(b"C", b"XX000"))
        if kind == _ERROR or fields.get(b"V") == b"WARNING":
            answer.message = _text(fields.get(b"M", b"")[:_KEPT_CHARACTERS])


def _values(body: bytes, at: int, binary: tuple[int, ...], types: tuple[int, ...] = ()) -> list[str | None]:
    (count,) = _INT16.unpack_from(body, at)
    at += 2
    values: list[str | None] = []
    for index in range(count):
        (length,) = _INT32.unpack_from(body, at)
        value = body[at + 4 : at + 4 + min(length, _KEPT_CHARACTERS)]
        at += 4 + max(length, 0)
        if length < 0:
            values.append(None)
        elif not (binary and binary[min(index, len(binary) - 1)]):
            values.append(_text(value))
        elif index < len(types) and _INTEGER_SIZES.get(types[index]) == length:
            values.append(str(int.from_bytes(value, signed=True)))
        else:
            values.append("\\x" + value.hex())
    return values


def _text(data: bytes) -> str:
    return data.decode(errors="replace")
