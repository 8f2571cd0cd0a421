"""Runs a command, under a guard, and sees to it that none of its processes outlives the sweep.

    keeper.py OWNER_PID REPORT_FD LEDGER COMMAND...

It writes the command's exit code to REPORT_FD (-1 for none), and exits once every descendant has. On SIGTERM, or when
its owner has died, however that happened, it kills them all. On Linux orphans become its children, so it finds those
that left the process group. Elsewhere it knows only the group.

It is started for every run, so it imports next to nothing.
"""

import _queue
import _thread
import os
import signal
import sys
import time

_LINUX = sys.platform == "linux"
_SET_CHILD_SUBREAPER = 36
_WATCH_EVERY = 0.1
_WATCHED = {signal.SIGTERM, signal.SIGALRM}


def _children() -> list[int]:
    found = []
    for name in filter(str.isdecimal, os.listdir("/proc")):  # noqa: PTH208
        try:
            with open(f"/proc/{name}/stat", "rb") as stat:  # noqa: PTH123
                if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    found.append(int(name))
        except (OSError, IndexError):
            continue
    return found


def _signal_group(leader: int, number: int) -> bool:
    try:
        os.killpg(leader, number)
    except OSError:
        return False
    return True


def _kill_all(leader: int | None) -> None:
    if leader:  # all at once, so that none sees another die
        _signal_group(leader, signal.SIGKILL)
    # The children of those killed become ours, and go in the next round.
    while _LINUX and (children := _children()):
        for child in children:
            os.kill(child, signal.SIGKILL)
        for child in children:
            os.waitpid(child, 0)
    os._exit(1)


def _start_guard(ledger: str) -> None:
    sys.path.append(os.path.dirname(__file__))  # noqa: PTH120
    import guard  # type: ignore[import-not-found]

    # The thread starts first, so that it is not under the filter itself.
    listeners: _queue.SimpleQueue[int] = _queue.SimpleQueue()
    _thread.start_new_thread(lambda: guard.serve(listeners.get(), ledger, os.environ["INDOUBT_OPERATION_ID"]), ())
    try:
        listeners.put(guard.install())
    except OSError as error:
        guard.note(ledger, "blind", "-", error.strerror)


def main(owner: int, report: int, ledger: str, command: list[str]) -> None:
    leader = None
    if _LINUX:
        import ctypes

        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if report >= 0:
        os.set_inheritable(report, False)

    # The guard's thread starts with these blocked, so that they wake the main one.
    signal.pthread_sigmask(signal.SIG_BLOCK, _WATCHED)
    _start_guard(ledger)

    def watch(number: int, frame: object) -> None:
        if number == signal.SIGTERM or os.getppid() != owner:
            signal.pthread_sigmask(signal.SIG_BLOCK, _WATCHED)
            _kill_all(leader)

    signal.signal(signal.SIGTERM, watch)
    signal.signal(signal.SIGALRM, watch)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _WATCHED)
    signal.setitimer(signal.ITIMER_REAL, _WATCH_EVERY, _WATCH_EVERY)
    try:
        restored = (signal.SIGPIPE, signal.SIGXFSZ)  # Python ignores these, which a command would inherit
        leader = os.posix_spawnp(command[0], command, os.environ, setpgroup=0, setsigdef=restored)
    except OSError as error:
        sys.exit(f"cannot start {command[0]}: {error.strerror}")
    os.closerange(0, 2)
    while True:
        try:
            child, status = os.wait()
        except ChildProcessError:
            break
        if child == leader and report >= 0:
            try:
                os.write(report, b"%d\n" % os.waitstatus_to_exitcode(status))
            except BrokenPipeError:
                watch(signal.SIGTERM, None)
    while not _LINUX and _signal_group(leader, 0):
        time.sleep(_WATCH_EVERY)
    os._exit(0)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3], sys.argv[4:])
