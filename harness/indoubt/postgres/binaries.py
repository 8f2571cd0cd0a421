"""Postgres programs for this machine: the user's own, or conda-forge's, installed once into a cache."""

import asyncio
import os
import re
import shutil
import stat
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import filelock
import platformdirs

from indoubt.errors import BadInput, CouldNotJudge
from indoubt.postgres.host import VERSION

OWN_BINARIES = "INDOUBT_POSTGRES_BIN"
_MAJOR = VERSION.partition(".")[0]
_PROGRAMS = ("postgres", "initdb", "pg_basebackup", "psql")
_INDEX_DEADLINE = 90
_INSTALL_DEADLINE = 900


async def find_binaries() -> Path:
    """The folder that holds postgres and psql."""
    if own := os.environ.get(OWN_BINARIES):
        return await asyncio.to_thread(_checked, Path(own).expanduser().resolve())
    prefix = cache_folder() / f"postgresql-{VERSION}"
    # Installed programs know their own path, so an install cannot be finished elsewhere and moved into place.
    complete = prefix / "complete"
    if not complete.exists():
        async with cache_lock():
            if not complete.exists():
                print(f"Downloading PostgreSQL {VERSION} from conda-forge into {prefix} (once)", file=sys.stderr)
                downloads = prefix.with_name("downloads")
                for leftover in (prefix, downloads):
                    shutil.rmtree(leftover, ignore_errors=True)
                await install(prefix, downloads)
                shutil.rmtree(downloads)
                _share(prefix)
                complete.touch()
    return prefix / "bin"


async def install(prefix: Path, downloads: Path, runs_at: Path | None = None) -> None:
    """Installs conda-forge's Postgres into `prefix`. `runs_at` is its final path, if that will be another."""
    import rattler

    try:
        # The index is small, so a machine that is offline finds out early.
        async with asyncio.timeout(_INDEX_DEADLINE):
            records = await rattler.solve(
                ["conda-forge"],
                [f"postgresql=={VERSION}"],
                gateway=rattler.Gateway(cache_dir=downloads / "index"),
                virtual_packages=rattler.VirtualPackage.detect(),
            )
        async with asyncio.timeout(_INSTALL_DEADLINE):
            await rattler.install(records, prefix, downloads, show_progress=False, alternative_target_prefix=runs_at)
    except Exception as error:  # rattler's errors have no common base
        cause = " ".join(str(error).split()) or "it took too long"
        raise CouldNotJudge(
            f"could not install PostgreSQL {VERSION} from conda-forge: {cause}. "
            f"Check the network and the disk, or set {OWN_BINARIES} to your own Postgres {_MAJOR} binaries."
        ) from error


def cache_folder() -> Path:
    """Root's servers run as another user, so root's cache has to be where others can read it."""
    chosen = os.environ.get("INDOUBT_CACHE")
    folder = Path(chosen).expanduser().resolve() if chosen else platformdirs.user_cache_path("indoubt")
    if os.geteuid() == 0 and not (chosen and open_to_others(folder)):
        return platformdirs.site_cache_path("indoubt")
    return folder


@asynccontextmanager
async def cache_lock() -> AsyncIterator[None]:
    """Held while writing to the cache. The kernel releases it when its holder is killed."""
    folder = cache_folder()
    try:
        for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
            missing.mkdir(exist_ok=True)
            missing.chmod(0o755)
        async with filelock.AsyncFileLock(folder / "lock", timeout=_INSTALL_DEADLINE):
            yield
    except OSError as error:
        raise CouldNotJudge(
            f"could not write to the cache {folder}: {error.strerror or error}. Set INDOUBT_CACHE to another folder."
        ) from error


def open_to_others(folder: Path) -> bool:
    return all(path.stat().st_mode & stat.S_IXOTH for path in (folder, *folder.parents) if path.exists())


def _share(prefix: Path) -> None:
    """Undoes a strict umask, which would keep the server's user out of root's install."""
    subprocess.run(["chmod", "-R", "a+rX", prefix], check=True, timeout=_INSTALL_DEADLINE)


def _checked(folder: Path) -> Path:
    def refuse(cause: str) -> BadInput:
        return BadInput(f"{OWN_BINARIES}={folder}: {cause}. Name the bin folder of a Postgres {_MAJOR}, or unset it.")

    if missing := [name for name in _PROGRAMS if not shutil.which(name, path=folder)]:
        raise refuse(f"it has no {missing[0]}")
    postgres = (folder / "postgres").resolve()
    try:
        banner = subprocess.run([postgres, "--version"], capture_output=True, text=True, check=True, timeout=10).stdout
    except (OSError, subprocess.SubprocessError) as error:
        raise refuse(f"its postgres does not run ({error})") from error
    if not re.search(rf"\(PostgreSQL\) {_MAJOR}\b", banner):
        raise refuse(f"it holds {banner.strip()!r}")
    # Distributions put modules in lib, lib64, lib/postgresql or lib64/pgsql, and often ship no pg_config to ask.
    prefix = postgres.parents[1]
    if not any(any(prefix.glob(f"{modules}/test_decoding.*")) for modules in ("lib*", "lib*/p*")):
        raise refuse("its test_decoding module, part of contrib, is missing")
    return folder
