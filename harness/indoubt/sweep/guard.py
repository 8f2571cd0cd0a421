"""Refuses each connection that a swept program makes to an address that it was not given. It needs Linux 5.8.

A seccomp filter stops every `connect`, `bind` and `listen` of a thread, and of all that it starts, until `serve` has
answered. That guards against accidents, and is no sandbox.

The guards of one sweep share a ledger: a file with lines of `WORD TAG ADDRESS`, where the tag names a run.

| allow   | The harness permits it                                                           |
| name    | The same for a host name, whose addresses may change                             |
| bind    | One of the program's own processes has had it                                    |
| listen  | The inode of a socket on which one of them listens                               |
| refused | Somebody else may be there                                                       |
| dead    | Refused too, but nobody was there. The program may be waiting for its own server |
| blind   | A connection could not be watched                                                |

It is started for every run, so it imports next to nothing, and nothing of the package.
"""

import _socket
import errno
import fcntl
import os
import select
import struct
import sys

LOOPBACK = "127.0.0.1"

# By machine: its number in seccomp, and the system calls seccomp, connect, bind and listen.
_MACHINES = {"x86_64": (0xC000003E, 317, 42, 49, 50), "aarch64": (0xC00000B7, 277, 203, 200, 201)}
_IO_URING_SETUP = 425  # a ring could connect unseen, and programs do without one where there is none
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _NOTIFY, _ERRNO = 0x7FFF0000, 0x7FC00000, 0x00050000
_SET_FILTER, _NEW_LISTENER, _DEAF_TO_SIGNALS, _SET_NO_NEW_PRIVS, _SET_PTRACER = 1, 8, 32, 38, 0x59616D61
_RECEIVE, _SEND, _GO_ON = 0xC0502100, 0xC0182101, 1
_CALL = struct.Struct("=QIIiIQ6Q")
_LISTENING = "0A"
# The C library asks these for names and users, and writes its log there.
_SYSTEM = ("/run/nscd/", "/run/systemd/", "/run/dbus/", "/run/avahi-daemon/", "/run/.heim_org", "/var/lib/sss/")


def install() -> int:
    """Puts this thread under the filter, and returns what to `serve`. Raises OSError where that cannot be done."""
    import ctypes

    system = os.uname()
    version = [int(part) for part in system.release.replace("-", ".").split(".")[:2] if part.isdecimal()]
    if sys.platform != "linux" or system.machine not in _MACHINES or version < [5, 8]:
        raise OSError(errno.ENOSYS, "that needs Linux 5.8 or later, on x86-64 or ARM64")
    machine, seccomp, connect, bind, listen = _MACHINES[system.machine]
    steps = [
        (_LOAD, 0, 0, 4),
        (_JUMP_IF_EQUAL, 0, 5, machine),
        (_LOAD, 0, 0, 0),
        (_JUMP_IF_EQUAL, 4, 0, connect),
        (_JUMP_IF_EQUAL, 3, 0, bind),
        (_JUMP_IF_EQUAL, 2, 0, listen),
        (_JUMP_IF_EQUAL, 2, 0, _IO_URING_SETUP),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _NOTIFY),
        (_RETURN, 0, 0, _ERRNO | errno.ENOSYS),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    libc = ctypes.CDLL(None, use_errno=True)
    libc.prctl(_SET_PTRACER, os.getpid(), 0, 0, 0)  # lets a guard that is our child read the addresses
    # A connect that a signal interrupts is taken to be under way, though it would not have begun.
    flags = _NEW_LISTENER | (_DEAF_TO_SIGNALS if version >= [5, 19] else 0)
    if (listener := libc.syscall(seccomp, _SET_FILTER, flags, program)) < 0:
        libc.prctl(_SET_NO_NEW_PRIVS, 1, 0, 0, 0)  # the price for a user who is not root
        listener = libc.syscall(seccomp, _SET_FILTER, flags, program)
    if listener < 0:
        raise OSError(ctypes.get_errno(), f"seccomp is refused here: {os.strerror(ctypes.get_errno())}")
    return int(listener)


def note(ledger: str, word: str, tag: str, address: str) -> None:
    descriptor = os.open(ledger, os.O_WRONLY | os.O_APPEND)
    try:
        os.write(descriptor, os.fsencode(f"{word} {tag} {' '.join(address.splitlines())}\n"))
    finally:
        os.close(descriptor)


def entries(ledger: str) -> list[list[str]]:
    with open(ledger, "rb") as file:  # noqa: PTH123
        return [os.fsdecode(line[:-1]).split(" ", 2) for line in file if line.endswith(b"\n")]


def tcp_address(host: str, port: int) -> str:
    """One spelling for all the ways to say this machine's loopback."""
    host = host.removeprefix("::ffff:") if "." in host else host
    host = LOOPBACK if host in ("::1", "::", "0.0.0.0") else host
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def serve(listener: int, ledger: str, tag: str) -> None:
    """Returns once nothing is left under the filter. After the sweep the ledger is gone, and all is allowed."""
    calls = select.poll()
    calls.register(listener, select.POLLIN)
    while calls.poll()[0][1] & select.POLLIN:
        call = bytearray(_CALL.size)
        try:
            fcntl.ioctl(listener, _RECEIVE, call)
            number, thread, _, syscall, _, _, *arguments = _CALL.unpack(call)
            allowed = not os.access(ledger, os.F_OK) or _permits(ledger, tag, thread, syscall, arguments)
            answer = (0, _GO_ON) if allowed else (-errno.ECONNREFUSED, 0)
            fcntl.ioctl(listener, _SEND, struct.pack("=QqiI", number, 0, *answer))
        except OSError:  # the caller was killed or interrupted meanwhile
            continue


def _permits(ledger: str, tag: str, thread: int, syscall: int, arguments: list[int]) -> bool:
    _, _, connect, bind, _ = _MACHINES[os.uname().machine]
    socket = f"/proc/{thread}/fd/{arguments[0] & 0xFFFFFFFF}"
    try:
        protocol = os.getxattr(socket, "system.sockprotoname")
        # A datagram socket makes no connection, and looking up a name takes one.
        if not protocol.startswith((b"TCP", b"MPTCP", b"UNIX")):
            return True
        if syscall not in (connect, bind):
            note(ledger, "listen", tag, str(os.stat(socket).st_ino))  # noqa: PTH116
        elif address := _address(thread, arguments[1], arguments[2] & 0xFFFFFFFF):
            if syscall == bind:
                word = None if os.access(address, os.F_OK) else "bind"  # a path that is there is somebody else's
            elif (word := _decide(address, entries(ledger))) and _is_a_unix_datagram(os.stat(socket).st_ino):  # noqa: PTH116
                word = None
            if word:
                note(ledger, word, tag, address)
            return word not in ("refused", "dead")
    except PermissionError:
        note(ledger, "blind", tag, "one of its processes may not be inspected")
    except (OSError, ValueError, OverflowError):  # the call itself is faulty, and the kernel will say so
        pass
    return True


def _address(thread: int, pointer: int, length: int) -> str | None:
    with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:  # noqa: PTH123
        raw = os.pread(memory.fileno(), min(length, 128), pointer)
    family, port = int.from_bytes(raw[:2], sys.byteorder), int.from_bytes(raw[2:4])
    if family in (_socket.AF_INET, _socket.AF_INET6):
        return tcp_address(_socket.inet_ntop(family, raw[4:8] if family == _socket.AF_INET else raw[8:24]), port)
    if family != _socket.AF_UNIX or len(raw) < 3:
        return None
    if raw[2] == 0:
        return "@" + os.fsdecode(raw[3:].rstrip(b"\0"))
    path = os.fsdecode(raw[2:].partition(b"\0")[0])
    return os.path.realpath(path if path[0] == "/" else f"/proc/{thread}/cwd/{path}")


def _decide(address: str, ledger: list[list[str]]) -> str | None:
    """What to write in the ledger about a connection to it."""
    allowed, bound, ours = ({said for word, _, said in ledger if word == w} for w in ("allow", "bind", "listen"))
    if address in allowed or any(
        address in _addresses_now(name, address) for word, _, name in ledger if word == "name"
    ):
        return None
    if address[0] in "/@":
        if address in bound or address.startswith(_SYSTEM) or address == "/dev/log":
            return None
        if address[0] == "@" or os.access(address, os.F_OK):
            return "refused"
        return "dead" if "/.s.PGSQL." in address else None  # libraries try many sockets that are not there
    host, _, port = address.rpartition(":")
    if not _is_local(host.strip("[]")):
        return "refused"
    if not (listeners := _listeners(int(port))):
        return "dead"
    return "refused" if listeners - ours else None if address in bound else "bind"


def _addresses_now(name: str, wanted: str) -> list[str]:
    host, _, port = name.rpartition(":")
    try:
        found = _socket.getaddrinfo(host.encode(), int(port)) if wanted.endswith(f":{port}") else []
    except OSError:
        return []
    return [tcp_address(str(address[0]), int(port)) for *_, address in found]


def _is_a_unix_datagram(inode: int) -> bool:
    with open("/proc/net/unix", "rb") as lines:  # noqa: PTH123
        return any(fields[4:7:2] == [b"0002", b"%d" % inode] for fields in map(bytes.split, lines))


def _is_local(host: str) -> bool:
    probe = _socket.socket(_socket.AF_INET6 if ":" in host else _socket.AF_INET, _socket.SOCK_DGRAM)
    try:
        probe.bind((host, 0))
    except OSError:
        return False
    finally:
        probe.close()
    return True


def _listeners(port: int) -> set[str]:
    """The inodes of the sockets that listen on this port."""
    found = set()
    for table in filter(os.path.exists, ("/proc/net/tcp", "/proc/net/tcp6")):
        with open(table) as lines:  # noqa: PTH123
            next(lines)
            for fields in map(str.split, lines):
                if fields[3] != _LISTENING:  # those come first, and the rest can be many
                    break
                if fields[1].endswith(f":{port:04X}"):
                    found.add(fields[9])
    return found


if __name__ == "__main__":
    serve(0, *sys.argv[1:])
