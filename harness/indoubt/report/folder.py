"""An output folder. Files are staged and then moved in together, so a failed run leaves earlier results whole.

A manifest lists what indoubt wrote there, and for which command. No other file is ever replaced or removed.
"""

import errno
import fcntl
import os
import shutil
import signal
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath

import msgspec

from indoubt.errors import BadInput, CouldNotJudge

MANIFEST = ".indoubt-files.json"
STAGING = ".indoubt-staging-"

Content = str | bytes | Iterable[bytes]
"""A big file comes in pieces, so that it is never whole in memory."""


class OutputFolder:
    def __init__(self, path: Path, command: str, staging: Path) -> None:
        self.path = path
        self._command = command
        self._staging = staging
        self._staged: set[str] = set()

    def reserve(self, names: Iterable[str]) -> None:
        """Raises BadInput if somebody else's file has one of these names. Call it before slow work."""
        ours = self._manifest()
        for name in names:
            target = self.path / name
            taken = os.path.lexists(target) and (name not in ours or target.is_dir())
            if taken or (os.path.lexists(target.parent) and not target.parent.is_dir()):
                blocker = target if taken else target.parent
                raise BadInput(f"{blocker}: indoubt did not write this and will not replace it. Choose another --out")

    def staged(self, name: str) -> Path:
        """Where a written file can be read until the folder is closed."""
        return self._staging / name

    def write(self, name: str, content: Content) -> None:
        staged = self.staged(name)
        with _naming_a_full_disk(self.path):
            staged.parent.mkdir(exist_ok=True)
            with staged.open("wb") as file:
                for piece in [content] if isinstance(content, str | bytes) else content:
                    file.write(piece.encode() if isinstance(piece, str) else piece)
        self._staged.add(name)

    def _publish(self) -> None:
        with _locked(self.path), _uninterrupted(), _naming_a_full_disk(self.path):
            self.reserve(self._staged)
            before = self._manifest()
            stale = {name for name, command in before.items() if command == self._command} - self._staged
            both = before | dict.fromkeys(self._staged, self._command)
            # Whatever needs room on the disk comes first, and at no moment is a file of ours unlisted.
            during, after = self._staging / f"{MANIFEST}.during", self._staging / MANIFEST
            during.write_bytes(msgspec.json.encode(both))
            after.write_bytes(msgspec.json.encode({name: both[name] for name in sorted(both.keys() - stale)}))
            for parent in {(self.path / name).parent for name in self._staged}:
                parent.mkdir(exist_ok=True)
            during.replace(self.path / MANIFEST)
            for name in self._staged:
                (self._staging / name).replace(self.path / name)
            for name in stale:
                if (self.path / name).is_file():
                    (self.path / name).unlink()
            after.replace(self.path / MANIFEST)

    def _manifest(self) -> dict[str, str]:
        path = self.path / MANIFEST
        try:
            listed = msgspec.json.decode(path.read_bytes(), type=dict[str, str])
        except FileNotFoundError:
            return {}
        except ValueError as error:
            raise BadInput(f"{path}: damaged: {error}. Choose another --out") from None
        return {name: command for name, command in listed.items() if _stays_inside(name)}


@contextmanager
def open_folder(path: Path, command: str, names: Iterable[str] = ()) -> Iterator[OutputFolder]:
    """Reserves `names`. If the block succeeds, what it wrote replaces the files of this command's last run."""
    with ExitStack() as stack:
        try:
            if not path.is_dir():
                path.mkdir(parents=True, exist_ok=True)
                stack.callback(_remove_if_empty, path)
            with _locked(path):
                _remove_abandoned_staging(path)
                staging = Path(tempfile.mkdtemp(prefix=STAGING, dir=path))
                stack.enter_context(_locked(staging))
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise BadInput(
                f"{path}: not a folder that can be written ({error.strerror}). Choose another --out"
            ) from None
        stack.callback(shutil.rmtree, staging, ignore_errors=True)
        folder = OutputFolder(path, command, staging)
        folder.reserve(names)
        yield folder
        folder._publish()


def _stays_inside(name: str) -> bool:
    return not name.startswith("/") and ".." not in PurePosixPath(name).parts


def _remove_if_empty(path: Path) -> None:
    with suppress(OSError):
        path.rmdir()


def _remove_abandoned_staging(path: Path) -> None:
    """A run holds the lock on its staging folder for as long as it lives."""
    for staging in path.glob(f"{STAGING}*"):
        with suppress(OSError), _locked(staging, fcntl.LOCK_NB):
            shutil.rmtree(staging)


@contextmanager
def _locked(folder: Path, flags: int = 0) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _naming_a_full_disk(path: Path) -> Iterator[None]:
    """A failed write does not say which file, and the server's data may be on another disk."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise CouldNotJudge(f"{path}: {error.strerror}. Free some, or choose another --out") from None


@contextmanager
def _uninterrupted() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
