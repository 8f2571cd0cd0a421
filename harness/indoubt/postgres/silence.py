"""Silences a loopback connection with no privilege, on Linux.

A socket that is merely left unread is not silent: its kernel still answers. One that demands a TTL of 255 is, because
the kernel then drops all that arrives for it.
"""

import asyncio
import fcntl
import functools
import select
import socket
import struct
import sys
import termios

from indoubt.errors import CouldNotJudge, Unsupported

_IP_MINTTL = 21
_ACKNOWLEDGE_DEADLINE = 10


async def silence(upstream: socket.socket) -> None:
    if not await asyncio.to_thread(_kernel_can):
        raise Unsupported("silencing a connection needs Linux's IP_MINTTL, or else the docker back end")
    try:
        # The kernel keeps resending unacknowledged bytes, which the server would take for a sign of life.
        async with asyncio.timeout(_ACKNOWLEDGE_DEADLINE):
            while any(fcntl.ioctl(upstream.fileno(), termios.TIOCOUTQ, bytes(4))):
                await asyncio.sleep(0.002)
    except TimeoutError:
        raise CouldNotJudge("could not silence a connection: the server has not taken all that was sent") from None
    _drop_arrivals(upstream)
    # A polite close would wait for an answer that is dropped.
    upstream.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def _drop_arrivals(end: socket.socket) -> None:
    end.setsockopt(socket.IPPROTO_IP, _IP_MINTTL, 255)


@functools.cache
def _kernel_can() -> bool:
    """Tries it, because a sandbox's kernel may accept the option and ignore it."""
    if not sys.platform.startswith("linux"):
        return False
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()) as ours:
        theirs, _ = listener.accept()
        with theirs:
            try:
                _drop_arrivals(ours)
            except OSError:
                return False
            theirs.send(b"?")
            arrivals = select.poll()
            arrivals.register(ours, select.POLLIN)
            return not arrivals.poll(10)
