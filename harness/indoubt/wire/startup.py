"""The start of a PostgreSQL connection: encryption, the start-up packet and authentication.

The proxy ends TLS itself and speaks plain text to the server, so that it can read every request.
"""

import asyncio
import functools
import socket
import ssl
import struct

from indoubt.errors import OutOfOrder
from indoubt.wire.decoder import PostgresFraming, query
from indoubt.wire.framing import ProtocolError
from indoubt.wire.link import CHUNK, Stream

CANCEL_REQUEST = struct.pack("!HH", 1234, 5678)
_SSL_REQUEST = struct.pack("!IHH", 8, 1234, 5679)
_GSS_REQUEST = struct.pack("!IHH", 8, 1234, 5680)
_TLS_HANDSHAKE = b"\x16"
_LONGEST_STARTUP = 10_000  # the server's own limit
_ASKS_FOR_PASSWORD = struct.pack("!I", 3)  # the only method in the server's pg_hba.conf


async def open_stream(accepted: socket.socket, context: ssl.SSLContext | None = None) -> Stream:
    loop = asyncio.get_running_loop()
    reader = asyncio.StreamReader(CHUNK)
    owned = socket.socket(fileno=accepted.detach())  # from here on, only the transport may close it
    transport, protocol = await loop.connect_accepted_socket(
        lambda: asyncio.StreamReaderProtocol(reader), owned, ssl=context
    )
    return Stream(reader, asyncio.StreamWriter(transport, protocol, reader, loop))


async def negotiate(accepted: socket.socket) -> Stream:
    """Accept TLS, asked for or direct, and decline GSS."""
    while (opening := await _peek(accepted)) == _GSS_REQUEST:
        accepted.recv(len(opening))
        accepted.send(b"N")
    if opening == _SSL_REQUEST:
        accepted.recv(len(opening))
        accepted.send(b"S")
    encrypted = opening == _SSL_REQUEST or opening.startswith(_TLS_HANDSHAKE)
    return await open_stream(accepted, _tls_context() if encrypted else None)


async def read_startup(client: Stream) -> bytes:
    head = await client.reader.readexactly(4)
    length = int.from_bytes(head)
    if not 8 <= length <= _LONGEST_STARTUP:
        raise ProtocolError("this is not the PostgreSQL protocol")
    return head + await client.reader.readexactly(length - 4)


def database_of(startup: bytes) -> str:
    words = startup[8:].decode(errors="replace").split("\0")
    parameters = dict(zip(words[::2], words[1::2], strict=False))
    return parameters.get("database") or parameters.get("user", "")


async def authenticate(client: Stream, server: Stream) -> tuple[int, bytes]:
    """Relay up to the first ReadyForQuery. Returns the backend's pid, and what the client has yet to be sent."""
    pid, unsent = 0, b""
    while True:
        said = await _read_message(server)
        unsent += said
        match said[:1]:
            case b"Z":
                return pid, unsent
            case b"K":
                pid = int.from_bytes(said[5:9])
            case b"E":
                client.write(unsent)
                raise ProtocolError("the server refused the connection")
            case b"R" if said[5:9] == _ASKS_FOR_PASSWORD:
                client.write(unsent)
                unsent = b""
                server.write(await _read_message(client))


async def ask(server: Stream, sql: str) -> list[str | None]:
    """Run the proxy's own query on a new connection, before its client may speak."""
    framing, packet = PostgresFraming(), query(sql)
    framing.expect(packet)
    server.write(packet.data)
    while not any(segment.last for segment in framing.from_server(await _read_message(server))):
        pass
    if packet.answer.error:
        raise OutOfOrder(f"could not mark a connection in the WAL: {packet.answer.message}")
    return packet.answer.values[0]


async def _read_message(stream: Stream) -> bytes:
    head = await stream.reader.readexactly(5)
    return head + await stream.reader.readexactly(max(int.from_bytes(head[1:]) - 4, 0))


async def _peek(accepted: socket.socket) -> bytes:
    loop = asyncio.get_running_loop()
    while True:
        readable = asyncio.Event()
        loop.add_reader(accepted, readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(accepted)
        opening = accepted.recv(len(_SSL_REQUEST), socket.MSG_PEEK)
        if not opening or len(opening) == len(_SSL_REQUEST):
            return opening
        await asyncio.sleep(0.005)  # bytes that were only peeked at keep the socket readable


@functools.cache
def _tls_context() -> ssl.SSLContext:
    import trustme  # slow to import, and most runs need no TLS

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1", "localhost").configure_cert(context)
    context.set_alpn_protocols(["postgresql"])
    return context
