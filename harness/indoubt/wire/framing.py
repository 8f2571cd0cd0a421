"""What the proxy needs from a protocol: where each request ends, and which reply bytes answer it."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from indoubt.recording import Reply, RequestKind


class ProtocolError(Exception):
    """The bytes are not the protocol that this connection speaks."""


@dataclass(eq=False, slots=True)
class Packet:
    """Client bytes that go to the server together."""

    data: bytes
    kind: RequestKind | None = None
    """None if the server owes no answer: a goodbye, a bare Flush, or a slice of a long COPY."""
    sql: str = ""
    params: list[str | None] = field(default_factory=list)
    messages: bytes = b""
    """The type of each message in it that the server answers."""
    executes: list[tuple[int, str]] = field(default_factory=list)
    """In the extended protocol, where in the data each Execute ends, and the SQL that it runs."""
    answer: Reply = field(default_factory=Reply)


class Segment(NamedTuple):
    """Server bytes, and the packet that they answer. `last` marks the end of that answer."""

    data: bytes
    packet: Packet | None
    last: bool


class Framing(Protocol):
    def from_client(self, data: bytes) -> list[Packet]: ...

    def last_words(self) -> list[Packet]:
        """What a client that is done had sent without ending a request. The server still acts on it."""

    def expect(self, packet: Packet) -> list[Segment]:
        """Note that the packet has gone to the server. Returns the end of its answer if none will come."""

    def from_server(self, data: bytes) -> list[Segment]: ...
