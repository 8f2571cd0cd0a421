"""Frames one HTTP call and its response, so that outside calls meet the same faults as SQL."""

import h11

from indoubt.wire.framing import Packet, Segment


class HttpMessage:
    """Collects the one message that a peer sends on a connection."""

    def __init__(self, connection: h11.Connection) -> None:
        self._connection = connection
        self.head: h11.Request | h11.Response
        self.raw = b""
        self.body = b""

    def feed(self, data: bytes) -> bool:
        """True once the message is whole."""
        self.raw += data
        self._connection.receive_data(data)
        while (event := self._connection.next_event()) is not h11.NEED_DATA:
            if isinstance(event, h11.Request | h11.Response):
                self.head = event
            elif isinstance(event, h11.Data):
                self.body += event.data
            else:
                return True
        return False


def encode(connection: h11.Connection, head: h11.Request | h11.Response, body: bytes) -> bytes:
    return b"".join(connection.send(event) or b"" for event in (head, h11.Data(body), h11.EndOfMessage()))


class HttpFraming:
    def __init__(self) -> None:
        self._request = HttpMessage(h11.Connection(h11.SERVER))
        self._as_client = h11.Connection(h11.CLIENT)
        self._response = HttpMessage(self._as_client)
        self._packet: Packet | None = None

    def from_client(self, data: bytes) -> list[Packet]:
        request = self._request
        if not request.feed(data):
            return []
        assert isinstance(request.head, h11.Request)
        encode(self._as_client, request.head, request.body)
        line = b" ".join((request.head.method, request.head.target)).decode()
        return [Packet(request.raw, "call", line, [request.body.decode()])]

    def last_words(self) -> list[Packet]:
        return []

    def expect(self, packet: Packet) -> list[Segment]:
        self._packet = packet
        return []

    def from_server(self, data: bytes) -> list[Segment]:
        whole = self._response.feed(data)
        if whole and self._packet:
            assert isinstance(self._response.head, h11.Response)
            self._packet.answer.tag = str(self._response.head.status_code)
            self._packet.answer.values = [[self._response.body.decode()]]
        return [Segment(data, self._packet, whole)]
