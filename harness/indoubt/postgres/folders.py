"""The folder that holds one embedded run's data. Its owner keeps it locked, so an unlocked one is a dead run's."""

import fcntl
import os
import shutil
import signal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

_PREFIX = "indoubt-data-"
_MEMORY = Path("/dev/shm")
_ROOM = 3 << 30  # a hundred or more small clusters


@contextmanager
def data_folder(uid: int) -> Iterator[Path]:
    """A new folder for the user who runs the server: in memory if there is room, else among the temporary files."""
    temporary = Path(tempfile.gettempdir())
    for parent in (_MEMORY, temporary):
        for folder in parent.glob(f"{_PREFIX}*"):
            with suppress(OSError), _locked(folder):
                if folder.lstat().st_uid in (uid, os.geteuid()):
                    _clear(folder)
    in_memory = os.access(_MEMORY, os.W_OK) and shutil.disk_usage(_MEMORY).free >= _ROOM
    with _new_folder(_MEMORY if in_memory else temporary) as folder:
        try:
            os.chown(folder, uid, -1)
            yield folder
        finally:
            _clear(folder)


@contextmanager
def _new_folder(parent: Path) -> Iterator[Path]:
    while True:
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent)).resolve()
        try:
            lock = _locked(folder)
        except (BlockingIOError, FileNotFoundError):
            continue  # another run took it for a dead one's before we had locked it
        with lock:
            if folder.exists():
                yield folder
                return


def _locked(folder: Path) -> ExitStack:
    with ExitStack() as lock:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        lock.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return lock.pop_all()


def _clear(folder: Path) -> None:
    """Does the supervisor's last job, for when that was killed too."""
    for lock_file in folder.glob("*/postmaster.pid"):
        with suppress(OSError, ValueError, psutil.Error):
            postmaster = psutil.Process(int(lock_file.read_text().partition("\n")[0]))
            # The number may be somebody else's by now.
            if postmaster.name() == "postgres" and lock_file.parent.samefile(postmaster.cwd()):
                children = postmaster.children()
                postmaster.send_signal(signal.SIGQUIT)
                for process in (postmaster, *children):
                    process.resume()
    shutil.rmtree(folder, ignore_errors=True)
