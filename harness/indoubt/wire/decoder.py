"""Splits PostgreSQL's protocol, after start-up, into requests and their answers. No I/O.

The rules that it obeys:
- A request ends where a client may wait: at Query, FunctionCall, Sync, Flush, CopyDone or CopyFail.
- Each message is answered in order, and `_ENDED_BY` says which server message ends its answer.
- After an error in the extended protocol, the server skips everything up to the next Sync.
- While COPY FROM takes data, Sync is ignored. CopyDone then gets the rest of the COPY command's answer.
- CopyDone outside a COPY is ignored.
- A prepared statement runs with no SQL text, so names are remembered.
"""

import struct
from collections import deque
from collections.abc import Iterator

from indoubt.recording import RequestKind
from indoubt.wire.framing import Packet, ProtocolError, Segment

KEPT_ROWS = 10
KEPT_CHARACTERS = 10_000
_LONGEST_MESSAGE = 1 << 30  # the server's own limit
_COPY_SLICE = 1 << 20

_QUERY, _CALL, _SYNC, _FLUSH, _PARSE, _BIND, _EXECUTE, _GOODBYE, _COPY_DATA, _COPY_DONE, _COPY_FAIL = b"QFSHPBEXdcf"
_READY, _ERROR, _NOTICE, _COMPLETE, _ROW, _COPY_IN = b"ZENCDG"
_ENDS_REQUEST = frozenset(b"QFSHXcf")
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


def query(sql: str) -> Packet:
    return Packet(message(b"Q", sql.encode() + b"\0"), "execute", sql, messages=b"Q")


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
        try:
            return self._requests.feed(data)
        except (ValueError, struct.error) as error:
            raise ProtocolError(f"a client message is malformed: {error}") from error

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
        self._copied = b""
        self._begin()

    def _begin(self) -> None:
        self._data = bytearray()
        self._answered = bytearray()
        self._prepared: list[str] = []
        self._executed: list[str] = []
        self._params: list[str | None] = []

    def feed(self, data: bytes) -> list[Packet]:
        packets = []
        for whole in self._messages.feed(data):
            kind = whole[0]
            self._data += whole
            self._note(kind, whole[5:])
            if kind in _ENDED_BY:
                self._answered.append(kind)
            if kind in _ENDS_REQUEST or (kind == _COPY_DATA and len(self._data) >= _COPY_SLICE):
                packets.append(self._finish(kind))
        return packets

    def _note(self, kind: int, body: bytes) -> None:
        if kind == _QUERY:
            self._executed.append(_text(body[:-1]))
        elif kind == _PARSE:
            name, sql, rest = body.split(b"\0", 2)
            self._types[name] = struct.unpack_from(f"!{_INT16.unpack_from(rest)[0]}I", rest, 2)
            self._statements[name] = _text(sql)
            self._prepared.append(self._statements[name])
        elif kind == _BIND:
            portal, statement, rest = body.split(b"\0", 2)
            self._portals[portal] = self._statements.get(statement, f"EXECUTE {_text(statement)}")
            (formats,) = _INT16.unpack_from(rest)
            binary = struct.unpack_from(f"!{formats}H", rest, 2)
            self._params += _values(rest, 2 + 2 * formats, binary, self._types.get(statement, ()))
        elif kind == _EXECUTE:
            portal = body.split(b"\0", 1)[0]
            self._executed.append(self._portals.get(portal, f"FETCH {_text(portal)}"))
        elif kind == _CALL:
            self._executed.append(f"(call of function {_INT32.unpack_from(body)[0]})")
        elif kind == _COPY_DATA and len(self._copied) < KEPT_CHARACTERS:
            self._copied += body[:KEPT_CHARACTERS]

    def _finish(self, ending: int) -> Packet:
        kind: RequestKind | None = "sync" if self._answered else None
        sql = ""
        if self._executed:
            kind, sql, self._latest_sql = "execute", "; ".join(self._executed), self._executed[-1]
        elif self._prepared:
            kind, sql = "prepare", "; ".join(self._prepared)
        elif ending in (_COPY_DONE, _COPY_FAIL):
            kind, sql = "copy-data", self._latest_sql
            self._params, self._copied = [_text(self._copied[:KEPT_CHARACTERS])], b""
        packet = Packet(bytes(self._data), kind, sql, self._params, bytes(self._answered))
        self._begin()
        return packet


class _AnswerReader:
    def __init__(self) -> None:
        self._messages = _Messages()
        self._owed: deque[tuple[int, Packet, bool]] = deque()
        self._skipping = False
        self._copying: int | None = None  # the type of the message that began the COPY
        self._in_transaction = False

    def expect(self, packet: Packet) -> list[Segment]:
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
                self._in_transaction = whole[5:] != b"I"
            if not self._owed:
                if kind == _ERROR:
                    self._skipping, self._copying = self._copying == _EXECUTE, None
                continue
            owed, packet, last = self._owed[0]
            _note_answer(packet, kind, whole)
            if self._ends(owed, kind):
                self._owed.popleft()
                packet.answer.in_transaction = self._in_transaction
                if last:
                    segments.append(Segment(bytes(run), packet, True))
                    run.clear()
                for ended in self._pass_over_ignored():
                    segments.append(ended._replace(data=bytes(run)))
                    run.clear()
        if run:
            segments.append(Segment(bytes(run), self._owed[0][1] if self._owed else None, False))
        return segments

    def _ends(self, owed: int, kind: int) -> bool:
        if kind == _COPY_IN:
            self._copying = owed
            self._owed[0][1].kind = "copy-start"
            return True
        if kind == _ERROR and _READY not in _ENDED_BY[owed]:
            self._skipping = True
            return True
        return kind in _ENDED_BY[owed]

    def _pass_over_ignored(self) -> Iterator[Segment]:
        while self._owed:
            owed, packet, last = self._owed[0]
            ends_copy = owed in (_COPY_DONE, _COPY_FAIL)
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
                packet.answer.in_transaction = self._in_transaction
                yield Segment(b"", packet, True)


def _note_answer(packet: Packet, kind: int, whole: bytes) -> None:
    answer = packet.answer
    if kind == _ROW:
        if len(answer.values) < KEPT_ROWS:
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
            answer.message = _text(fields.get(b"M", b"")[:KEPT_CHARACTERS])


def _values(body: bytes, at: int, binary: tuple[int, ...], types: tuple[int, ...] = ()) -> list[str | None]:
    (count,) = _INT16.unpack_from(body, at)
    at += 2
    values: list[str | None] = []
    for index in range(count):
        (length,) = _INT32.unpack_from(body, at)
        value = body[at + 4 : at + 4 + min(length, KEPT_CHARACTERS)]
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
