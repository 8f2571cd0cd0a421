"""Corners of the protocol, spoken byte by byte to a real server through the proxy."""

import asyncio
import socket
import struct
import time
from contextlib import ExitStack, closing

import psycopg
import pytest
from psycopg import pq

from indoubt.postgres.setup import Script, SetUp
from indoubt.recording import FORMAT, Recording
from indoubt.wire.decoder import message
from indoubt.wire.faults import Strike

SCHEMA = "CREATE TABLE t (n int); CREATE VIEW unwritable AS SELECT 1 AS n;"
SCHEMA += "CREATE PROCEDURE twice() LANGUAGE plpgsql AS "
SCHEMA += "'BEGIN INSERT INTO t VALUES (1); COMMIT; INSERT INTO t VALUES (2); END'"
COPY = "COPY t FROM STDIN"
SYNC, FLUSH, COPY_DONE, ROW = message(b"S"), message(b"H"), message(b"c"), message(b"d", b"1\n")
PATIENCE = 5


def query(sql):
    return message(b"Q", sql.encode() + b"\0")


def execute(most_rows=0):
    return message(b"E", struct.pack("!xi", most_rows))


def extended(sql, most_rows=0):
    return message(b"P", f"\0{sql}\0\0\0".encode()) + message(b"B", bytes(8)) + execute(most_rows)


class Client:
    def __init__(self, url, version=(3, 0), **more):
        given = psycopg.conninfo.conninfo_to_dict(url)
        self.socket = socket.create_connection((given["host"], given["port"]), timeout=PATIENCE)
        self._file = self.socket.makefile("rb")
        pairs = {"user": given["user"], "database": given["dbname"]} | more
        body = "".join(f"{name}\0{value}\0" for name, value in pairs.items()).encode() + b"\0"
        self.greeting = self.say(struct.pack("!IHH", len(body) + 8, *version) + body, until="R")
        self.say(message(b"p", given["password"].encode() + b"\0"))

    def say(self, data, until="Z"):
        """The type of each message heard, up to the awaited one."""
        self.socket.sendall(data)
        heard = ""
        while not heard.endswith(until):
            kind, length = struct.unpack("!cI", self._file.read(5))
            self._file.read(length - 4)
            heard += kind.decode()
        return heard

    def close(self):
        self._file.close()
        self.socket.close()


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    path = tmp_path_factory.mktemp("wire") / "schema.sql"
    path.write_text(SCHEMA)
    return path


@pytest.fixture
def relay(_indoubt_engine, schema):
    """Runs a function of the URL. Gives each request as (kind, tag or error), and the rows that `t` ends with."""

    async def play(run, program, plan):
        async def subject():
            await asyncio.to_thread(program, run.database.url(run.proxy(plan).port))
            return []

        recording = Recording(format=FORMAT, id="relay")
        await run.record(recording, subject, listen=(), counts=bool, patience=PATIENCE)
        [(rows,)] = await run.database.run("SELECT count(*) FROM t")
        return [
            (sent.kind, sent.answer and (sent.answer.error or sent.answer.tag)) for sent in recording.requests
        ], rows

    async def on(engine, program, plan):
        image = await engine.image(SetUp({"postgres": (Script(SCHEMA, schema),)}))
        return await engine.play(image, lambda run: play(run, program, plan))

    return lambda program, plan=lambda exchange: None: _indoubt_engine.run(lambda engine: on(engine, program, plan))


# Turns of (what is sent, the types of the messages that come back), each request's record, and the rows written.
CONVERSATIONS = {
    "a portal is read in parts": (
        [(extended("VALUES (1), (2)", most_rows=1) + FLUSH, "12Ds"), (execute() + SYNC, "DCZ")],
        [("execute", ""), ("execute", "SELECT 1")],
        0,
    ),
    "a statement is closed, and another is empty": (
        [(message(b"C", b"Sgone\0") + FLUSH, "3"), (extended("") + SYNC, "12IZ")],
        [("sync", ""), ("execute", "")],
        0,
    ),
    "a function is called by its number": (
        [(message(b"F", struct.pack("!IHHH", 2026, 0, 0, 0)), "VZ")],  # pg_backend_pid
        [("execute", "")],
        0,
    ),
    "a query after an error is skipped too": (
        [(extended("nonsense") + query("INSERT INTO t VALUES (1)") + SYNC, "EZ")],
        [("execute", "42601"), ("sync", "")],
        0,
    ),
    "a malformed message gets an error, and the connection lives": (
        [(extended("SELECT '\0abc'") + SYNC, "EZ"), (query("INSERT INTO t VALUES (1)"), "CZ")],
        [("execute", "08P01"), ("execute", "INSERT 0 1")],
        1,
    ),
    "one query holds two copies": (
        [(query(f"{COPY}; {COPY}"), "G"), (ROW + COPY_DONE, "CG"), (ROW + COPY_DONE, "CZ")],
        [("copy-start", ""), ("copy-data", "COPY 1"), ("copy-data", "COPY 1")],
        2,
    ),
    "a copy fails before its data is sent": (
        [(query("COPY unwritable FROM STDIN"), "GEZ"), (ROW + COPY_DONE + query("SELECT"), "TDCZ")],
        [("copy-start", ""), ("copy-data", "42809"), ("execute", "SELECT 1")],
        0,
    ),
    "a copy fails before it can ignore its Sync": (
        [(extended("COPY unwritable FROM STDIN") + SYNC, "12GEZ"), (query("INSERT INTO t VALUES (1)"), "CZ")],
        [("copy-start", ""), ("execute", "INSERT 0 1")],
        1,
    ),
}


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_the_client_hears_the_server_and_each_request_gets_its_own_answer(relay, name):
    turns, requests, rows = CONVERSATIONS[name]

    def program(url):
        with closing(Client(url)) as client:
            for sent, heard in turns:
                assert client.say(sent, until=heard[-1]) == heard

    assert relay(program) == (requests, rows)


@pytest.mark.parametrize("hangs_up", [True, False])
def test_a_commit_that_no_sync_follows_still_reaches_the_server(relay, hangs_up):
    def program(url):
        client = left_open.enter_context(closing(Client(url)))
        client.say(query("BEGIN; INSERT INTO t VALUES (1)"))
        client.socket.sendall(extended("COMMIT"))
        if hangs_up:
            client.socket.shutdown(socket.SHUT_WR)
            while client.socket.recv(100):
                pass

    with ExitStack() as left_open:
        requests, rows = relay(program)
    assert (len(requests), rows) == (2, 1)


def test_a_fault_can_strike_an_extended_copy_that_ends_with_a_flush(indoubt, schema):
    def program(url):
        with closing(Client(url)) as client:
            assert client.say(extended(COPY) + FLUSH, until=("G", "E")) == "12G"
            assert client.say(ROW + COPY_DONE + FLUSH, until=("C", "E")) == "C"
            assert "E" not in client.say(extended("COMMIT") + SYNC)

    result = indoubt.sweep(program, setup=schema, hold="100ms", deadline="3s", check=False)
    assert [run.reason for run in result.runs if run.reason] == []
    assert [run.outcome for run in result.runs if run.point.startswith("slow-reply@copy-data")] == ["once"]


def test_the_server_hears_a_replication_clients_feedback(relay):
    def program(url):
        with closing(Client(url, replication="database")) as client, psycopg.connect(url, autocommit=True) as watcher:
            client.say(query("CREATE_REPLICATION_SLOT feed TEMPORARY LOGICAL test_decoding"))
            client.say(query("START_REPLICATION SLOT feed LOGICAL 0/0"), until="W")
            client.socket.sendall(message(b"d", struct.pack("!cqqqq?", b"r", 7, 0, 0, 0, False)))
            limit = time.monotonic() + PATIENCE
            while not watcher.execute("SELECT FROM pg_stat_replication WHERE write_lsn = '0/7'").rowcount:
                assert time.monotonic() < limit
            client.say(COPY_DONE)
            client.say(query("INSERT INTO t VALUES (1)"))

    requests, rows = relay(program)
    assert (requests[-1], rows) == (("execute", "INSERT 0 1"), 1)


def test_a_newer_client_is_told_which_version_to_speak(relay):
    def program(url):
        with closing(Client(url, version=(3, 9), **{"_pq_.unheard_of": "on"})) as client:
            assert client.greeting == "vR"
            client.say(query("SELECT"))

    assert relay(program) == ([("execute", "SELECT 1")], 0)


@pytest.mark.parametrize("negotiation", ["postgres", "direct"])
def test_a_long_cancel_key_travels_over_tls(relay, negotiation):
    def program(url):
        settings = {"min_protocol_version": "3.2", "sslmode": "require", "sslnegotiation": negotiation}
        with closing(psycopg.connect(url, autocommit=True, **settings)) as connection:
            connection.pgconn.send_query(b"SELECT pg_sleep(20)")
            while connection.pgconn.is_busy():
                connection.cancel_safe()
                connection.pgconn.consume_input()
            assert connection.pgconn.get_result().status == pq.ExecStatus.FATAL_ERROR
            assert connection.pgconn.get_result() is None

    assert relay(program) == ([("execute", "57014")], 0)


@pytest.mark.parametrize(
    "settings",
    [
        {"options": "-c statement_timeout=1d"},
        {"options": "-c statement_timeout=2min"},
        {"options": "-c role=pg_write_all_data"},
        {"options": "-c default_transaction_read_only=on -c search_path= -c client_min_messages=debug5"},
        {"client_encoding": "LATIN1"},
    ],
    ids=str,
)
def test_start_up_settings_do_not_upset_the_proxys_own_query(relay, settings):
    def program(url):
        with psycopg.connect(url, autocommit=True, **settings) as connection:
            assert connection.execute("SELECT 'é'").fetchone() == ("é",)

    assert relay(program) == ([("execute", "SELECT 1")], 0)


INSERT = "INSERT INTO t VALUES (1)"


class Onlooker:
    """Strikes one request. While a commit is held, it notes the rows that others see, and whether `t` is locked."""

    def __init__(self, strike, index):
        self._strike, self._index = strike, index
        self.saw = None

    def plan(self, exchange):
        return (lambda: self._strike.run(exchange, self)) if exchange.index == self._index else None

    async def hold(self, strike, exchange):
        locked = "EXISTS (SELECT FROM pg_locks WHERE relation = 't'::regclass AND mode = 'RowExclusiveLock')"
        [self.saw] = await exchange.link.upstream.run(f"SELECT count(*), {locked} FROM t")


def converse(turns):
    def program(url):
        with closing(Client(url)) as client:
            assert [client.say(sent, heard[-1]) for sent, heard in turns] == [heard for _, heard in turns]

    return program


# The last turn is struck. Then what others see while its commit is held, and the rows at the end.
HELD_COMMITS = {
    "simple": ([(query(INSERT), "CZ")], (0, True), 1),
    "extended": ([(extended(f"{INSERT} RETURNING n") + SYNC, "12DCZ")], (0, True), 1),
    "several statements": ([(query(f"{INSERT}; {INSERT} -- ;"), "CCZ")], (0, True), 2),
    "a whole transaction": ([(query(f"BEGIN; {INSERT}; COMMIT; SELECT 1"), "CCCTDCZ")], (0, True), 1),
    "a pipelined transaction": (
        [(extended("BEGIN") + extended(INSERT) + extended("COMMIT") + SYNC, "12C12C12CZ")], (0, True), 1,
    ),
    "a COMMIT": ([(query(f"BEGIN; {INSERT}"), "CCZ"), (query("COMMIT"), "CZ")], (0, True), 1),
    "a bare Sync": ([(extended(INSERT) + FLUSH, "12C"), (SYNC, "Z")], (0, True), 1),
    "a statement that fails": ([(query(f"{INSERT}; SELECT 1 / 0; {INSERT}"), "CEZ")], (0, False), 0),
    "a procedure that commits, extended": ([(extended("CALL twice()") + SYNC, "12CZ")], (1, True), 2),
    "a procedure that commits, simple": ([(query("CALL twice()"), "CZ")], (0, False), 2),
}  # fmt: skip


@pytest.mark.parametrize("name", HELD_COMMITS)
def test_a_held_commit_has_run_unseen_and_is_answered_as_if_it_had_not_been_held(relay, name):
    turns, seen, rows = HELD_COMMITS[name]
    onlooker = Onlooker(Strike("overlap"), len(turns) - 1)
    assert relay(converse(turns), onlooker.plan)[1] == rows
    assert onlooker.saw == seen


# The turn that is struck, the turns, and each request's record. Nothing is written.
ERRORS = {
    "simple": (0, [(query(INSERT), "EZ"), (query("SELECT"), "TDCZ")], ["57014", "SELECT 1"]),
    "extended": (0, [(extended(INSERT) + SYNC, "EZ"), (query("SELECT"), "TDCZ")], ["57014", "SELECT 1"]),
    "before a Flush": (0, [(extended(INSERT) + FLUSH, "E"), (SYNC, "Z")], ["57014", ""]),
    "after its BEGIN": (
        0, [(extended("BEGIN") + extended(INSERT) + SYNC, "12CEZ"), (query("COMMIT"), "CZ")], ["57014", "ROLLBACK"],
    ),
    "at a COMMIT, which ends the transaction": (
        1, [(query(f"BEGIN; {INSERT}"), "CCZ"), (query("COMMIT"), "EZ"), (query("SELECT"), "TDCZ")],
        ["INSERT 0 1", "40001", "SELECT 1"],
    ),
    "at a bare Sync": (1, [(extended(INSERT) + FLUSH, "12C"), (SYNC, "EZ")], ["INSERT 0 1", "40001"]),
}  # fmt: skip


@pytest.mark.parametrize("name", ERRORS)
def test_an_error_is_answered_as_the_server_would(relay, name):
    struck, turns, answers = ERRORS[name]
    requests, rows = relay(converse(turns), Onlooker(Strike("error"), struck).plan)
    assert ([answer for _, answer in requests], rows) == (answers, 0)
