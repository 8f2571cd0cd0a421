"""Where the embedded back end gets its programs, and who runs them."""

import os
import pwd
import shutil
import subprocess

import psycopg
import pytest

from indoubt import bundled
from indoubt.postgres.binaries import cache_folder
from support.owners import eventually, facts, owner

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def test_two_runs_at_once_repair_an_install_that_was_killed(open_folder):
    cache = open_folder / "caché with spaces"
    cold = {"INDOUBT_CACHE": cache, "INDOUBT_POSTGRES_BIN": "", "prelude": "import os; os.umask(0o077)"}
    with owner("embedded", **cold) as killed:
        eventually(lambda: any(cache.glob("postgresql-*/lib")), seconds=600)
        killed.kill()
    assert not any(cache.glob("postgresql-*/complete"))

    with owner("embedded", **cold) as first, owner("embedded", **cold) as second:
        for process in (first, second):
            with psycopg.connect(facts(process)["conninfo"]) as connection:
                connection.execute("SET timezone = 'Europe/Paris'")  # read from a path that is fixed at install time
            process.stdin.close()
        assert (first.stderr.read() + second.stderr.read()).count("Downloading PostgreSQL") == 1


@as_root
def test_an_ordinary_user_can_run_it(open_folder, binaries):
    user = pwd.getpwnam("daemon").pw_uid
    os.chown(open_folder, user, user)
    shutil.copytree(bundled.DOCKER, open_folder / "docker")
    # Python and the checkout may be in root's home, so everything is loaded before root is given up.
    prelude = f"""
import concurrent.futures.thread, encodings.ascii, encodings.idna, os, pathlib, indoubt.bundled
indoubt.bundled.DOCKER = pathlib.Path({str(open_folder / "docker")!r})
import indoubt.postgres.server
from filelock import AsyncFileLock
os.setgroups([]); os.setgid({user}); os.setuid({user})
"""
    with owner("embedded", prelude=prelude, INDOUBT_CACHE=open_folder, INDOUBT_POSTGRES_BIN=binaries) as process:
        data = facts(process)["data"]
        assert os.lstat(data).st_uid == user
    assert not os.path.lexists(data)


@as_root
def test_root_keeps_its_cache_where_the_servers_user_can_read_it(open_folder, monkeypatch):
    monkeypatch.setenv("INDOUBT_CACHE", str(open_folder / "cache"))
    assert cache_folder() == open_folder / "cache"
    open_folder.chmod(0o700)
    assert not cache_folder().is_relative_to(open_folder)


@pytest.mark.parametrize(
    ("version", "cause"),
    [(None, "it has no postgres"), ("17.2", "it holds 'postgres (PostgreSQL) 17.2'"), ("18.1", "test_decoding")],
)
def test_unfit_binaries_are_bad_input(tmp_path, version, cause):
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("postgres", "initdb", "pg_basebackup", "psql") if version else ():
        (folder / name).write_text(f"#!/bin/sh\necho '{name} (PostgreSQL) {version}'\n")
        (folder / name).chmod(0o755)
    with owner("embedded", INDOUBT_POSTGRES_BIN=folder) as process:
        refusal = facts(process)
    assert refusal["exit_code"] == 2
    assert refusal["error"].startswith("INDOUBT_POSTGRES_BIN=")
    assert cause in refusal["error"]


@pytest.mark.parametrize("megabytes", [10, 25, 40])
def test_a_full_disk_is_named(open_folder, megabytes):
    mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", open_folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a small tmpfs")
    try:
        prelude = "import indoubt.postgres.folders; indoubt.postgres.folders._ROOM = float('inf')"
        with owner("embedded", prelude=prelude, TMPDIR=open_folder) as process:
            failure = facts(process)
        assert failure["exit_code"] == 3
        assert "no space is left" in failure["error"]
        assert not any(open_folder.iterdir())
    finally:
        subprocess.run(["umount", "--lazy", open_folder], check=True)
