"""A sweep reaches nothing that it was not given. Every address here is a socket that the test itself opens."""

import select
import shlex
import socket
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from indoubt.sweep import guard
from support.programs import keyed, retrying

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can watch connections")

WRITE = """
import sys, psycopg
try:
    psycopg.connect(autocommit=True).execute("UPDATE accounts SET balance = 1")
except psycopg.OperationalError:
    sys.exit(75)
"""


@pytest.fixture(params=["tcp", "unix"])
def stranger(request):
    """Somebody else's server: its socket, its name for --allow, and how Python reaches it."""
    with tempfile.TemporaryDirectory() as folder:
        family, address = {"tcp": ("AF_INET", ("127.0.0.1", 0)), "unix": ("AF_UNIX", f"{folder}/.s.PGSQL.5432")}[
            request.param
        ]
        with socket.socket(getattr(socket, family)) as listener:
            listener.bind(address)
            listener.listen(100)
            address = listener.getsockname()
            name = address if request.param == "unix" else f"127.0.0.1:{address[1]}"
            yield listener, name, f"import socket; socket.socket(socket.{family}).connect_ex({address!r})"


def was_reached(listener):
    return bool(select.select([listener], [], [], 0)[0])


def test_an_unnamed_address_is_refused_and_ends_the_sweep_after_that_run(sweep, script, stranger, tmp_path):
    listener, name, call = stranger
    program = script(f"open({str(tmp_path / 'runs')!r}, 'a').write('x')\n{call}\n{WRITE}")
    result = sweep(program)
    assert (result.verdict, (tmp_path / "runs").read_text(), was_reached(listener)) == ("inconclusive", "x", False)
    assert all(text in result.reason for text in (f"--allow {name}", "--env"))
    assert sweep(program, quick=True, allow=name.replace("127.0.0.1", "localhost")).verdict == "safe"
    assert was_reached(listener)


def test_so_is_one_that_the_setup_command_reaches_for(sweep, stranger):
    listener, name, call = stranger
    result = sweep(["true"], setup=None, setup_command=shlex.join([sys.executable, "-c", call]))
    assert (result.verdict, was_reached(listener)) == ("inconclusive", False)
    assert f"--setup-command tried to connect to {name}" in result.reason


def test_so_is_one_that_a_function_reaches_for_through_a_driver_in_c(sweep, stranger):
    listener, name, _ = stranger
    host, port = name.split(":") if ":" in name else name.split("/.s.PGSQL.")

    def program(url):
        with pytest.raises(psycopg.OperationalError, match="refused"):
            psycopg.connect(host=host, port=port, connect_timeout=2)
        retrying(keyed)(url)

    assert name in sweep(program).reason
    assert not was_reached(listener)


def test_so_is_one_that_only_a_fault_leads_to(sweep, script, stranger):
    listener, name, call = stranger
    result = sweep(script(WRITE.replace("sys.exit(75)", f"{call}; sys.exit(75)")), quick=True)
    assert (result.verdict, was_reached(listener)) == ("inconclusive", False)
    assert name in result.reason


def test_an_address_at_which_nobody_listens_is_named_too(sweep, script):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        call = f"import socket; socket.socket().connect_ex({reserved.getsockname()})"
        assert f"127.0.0.1:{reserved.getsockname()[1]}" in sweep(script(f"{call}\n{WRITE}")).reason


def test_a_program_may_wait_for_its_own_server_and_talk_to_it(sweep, script):
    own = """
import multiprocessing, socket, subprocess, sys
with socket.create_server(("127.0.0.1", 0)) as free:
    address = free.getsockname()
assert socket.socket().connect_ex(address)
server = subprocess.Popen([sys.executable, "-c", f"import socket; socket.create_server({address}).accept()"])
while socket.socket().connect_ex(address):
    pass
server.wait()
with multiprocessing.Manager() as manager:
    manager.list().append(socket.getaddrinfo("localhost", 80))
"""
    assert sweep(script(own + WRITE), quick=True).verdict == "safe"


def test_a_thread_that_a_function_leaves_is_free_after_the_sweep(sweep, stranger):
    listener, _, _ = stranger
    with ThreadPoolExecutor(1) as pool:
        assert sweep(lambda url: pool.submit(retrying(keyed), url).result(), quick=True, jobs=1).verdict == "safe"
        with socket.socket(listener.family) as client:
            pool.submit(client.connect, listener.getsockname()).result()
    assert was_reached(listener)


def test_where_connections_cannot_be_watched_the_verdict_says_so(sweep, monkeypatch):
    monkeypatch.setattr(guard, "_MACHINES", {})
    result = sweep(retrying(keyed), quick=True)
    assert result.verdict == "safe"
    assert "could not be watched (that needs Linux 5.8" in result.limits[1]


def test_env_passes_the_address_on_in_the_form_that_the_program_reads(sweep, script, schema):
    connect = "import os, psycopg; db = psycopg.connect(os.environ['DB'].replace(';', ' '), autocommit=True)"
    migrate = [sys.executable, "-c", f"{connect}; db.execute({schema.read_text()!r})"]
    program = script(f"{connect}; assert os.environ['PRICE'] == '$5 {{x}}'\n{WRITE}")
    env = {"DB": "host=${PGHOST};port=${PGPORT}", "PRICE": "$5 {x}"}
    assert sweep(program, quick=True, setup=None, setup_command=migrate, env=env).verdict == "safe"


def test_failing_to_bind_a_stranger_s_address_does_not_make_it_one_s_own(sweep, script, stranger):
    listener, name, call = stranger
    binds = f"try:\n    {call.replace('connect_ex', 'bind')}\nexcept OSError:\n    {call}\n"
    assert name in sweep(script(binds + WRITE)).reason
    assert not was_reached(listener)


def test_datagrams_pass(sweep, script, tmp_path):
    program = f"""
import socket
socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).connect({str(tmp_path / "metrics")!r})
own = socket.create_server(("127.0.0.1", 0))
socket.create_connection(own.getsockname()).sendall(b"x")
"""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as metrics:
        metrics.bind(str(tmp_path / "metrics"))
        assert sweep(script(program + WRITE), quick=True).verdict == "safe"
