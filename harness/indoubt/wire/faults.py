"""The table of faults, for bench and sweep alike: what each does on the wire, and what the client does about it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Literal, Protocol, runtime_checkable

from indoubt.recording import Held
from indoubt.wire import splitting
from indoubt.wire.link import Exchange
from indoubt.wire.postgres_link import PostgresLink

When = Literal["before", "timeout", "after"]
Reaction = Literal["die", "send-cancel", "stop-waiting", "outage"]
Successor = Literal["recovery", "standby", "backup"]
Above = Literal["kills", "runs-again", "overlaps"]


class Scene(Protocol):
    """What a fault needs from whoever planned it."""

    async def hold(self, strike: "Strike", exchange: Exchange) -> None:
        """Return when the held request, reply or commit is to go on."""


@runtime_checkable
class LosesServers(Protocol):
    async def lose_server(self, successor: Successor) -> None:
        """Return once that has taken over."""


@runtime_checkable
class KillsClients(Protocol):
    async def kill_client(self) -> None:
        """Return once it is dead."""


@dataclass(frozen=True)
class Fault:
    says: str
    on_wire: Callable[["Strike", Exchange, Scene], Awaitable[None]] | None = None
    at_timeout: Reaction | None = None
    """With no `on_wire`, the fault fires only if the request is still running then."""
    when: When | None = None
    """The default moment, for a fault that happens to the server."""
    successor: Successor | None = None
    """What takes over, if the server is lost."""
    holds: Held | None = None
    holds_cancel: bool = False
    above: Above | None = None
    """What the layer above the client does. A sweep tries such a fault only where there is one that retries."""
    strikes_calls: bool = False
    strikes: Literal["requests", "statements", "commits"] = "requests"
    """Where a sweep tries it. Statements are the requests that the server could fail."""

    @property
    def runs_again(self) -> bool:
        return self.above == "runs-again"

    @property
    def is_scripted(self) -> bool:
        """Whether a scenario can name it. A scripted caller is no process, and makes one attempt at a time."""
        return self.above in (None, "runs-again")

    @property
    def needs_sql(self) -> bool:
        return not self.strikes_calls and not self.runs_again


@dataclass(frozen=True)
class Strike:
    """A fault with its options."""

    kind: str
    reset: bool = False
    sqlstate: str | None = None
    when: When | None = None

    @property
    def fault(self) -> Fault:
        fault = FAULTS[self.kind]
        return replace(fault, on_wire=None, at_timeout="outage") if self.when == "timeout" else fault

    @property
    def says(self) -> str:
        return f"{self.fault.says}{' by a reset' if self.reset else ''}"

    async def run(self, exchange: Exchange, scene: Scene) -> None:
        """Take the place of delivering this request."""
        assert self.fault.on_wire
        exchange.request.fault, exchange.request.held = self.kind, self.fault.holds
        await self.fault.on_wire(self, exchange, scene)

    async def cause_outage(self, exchange: Exchange, scene: Scene) -> None:
        """Lose the server, or else only this backend."""
        link = exchange.link
        assert isinstance(link, PostgresLink)
        assert isinstance(scene, LosesServers)
        await (scene.lose_server(self.fault.successor) if self.fault.successor else link.terminate(exchange))


def _cut(strike: Strike, exchange: Exchange) -> None:
    link = exchange.link
    link.tap.note("wire", "cut", f"the connection is {'reset' if strike.reset else 'closed'}", link.number)
    link.cut_client(reset=strike.reset)


async def _finish(exchange: Exchange) -> None:
    await exchange.link.deliver(exchange)
    await exchange.over.wait()


async def _finish_unheard(exchange: Exchange) -> None:
    exchange.link.withhold_reply(exchange)
    await _finish(exchange)


async def _drop_request(strike: Strike, exchange: Exchange, scene: Scene) -> None:
    _cut(strike, exchange)
    exchange.link.hang_up()


async def _drop_reply(strike: Strike, exchange: Exchange, scene: Scene) -> None:
    await _finish_unheard(exchange)
    await _drop_request(strike, exchange, scene)


async def _late_request(strike: Strike, exchange: Exchange, scene: Scene) -> None:
    _cut(strike, exchange)
    await _slow_request(strike, exchange, scene)


async def _slow_request(strike: Strike, exchange: Exchange, scene: Scene) -> None:
    await scene.hold(strike, exchange)
    await _finish(exchange)


async def _slow_reply(strike: Strike, exchange: Exchange, scene: Scene) -> None:
    await _finish_unheard(exchange)
    await scene.hold(strike, exchange)
    exchange.link.release_reply()


async def _blackhole(strike: Strike, exchange: Exchange, scene: Scene) -> None:
    link = exchange.link
    assert isinstance(link, PostgresLink)
    link.withhold_reply(exchange)
    await link.deliver(exchange)
    await link.fall_silent(exchange)


async def _error(strike: Strike, exchange: Exchange, scene: Scene) -> None:
    await splitting.fail(exchange, strike.sqlstate)


async def _late_commit(strike: Strike, exchange: Exchange, scene: Scene) -> None:
    async def cut_and_hold() -> None:
        _cut(strike, exchange)
        await scene.hold(strike, exchange)

    await splitting.hold_commit(exchange, cut_and_hold)


async def _slow_commit(strike: Strike, exchange: Exchange, scene: Scene) -> None:
    await splitting.hold_commit(exchange, lambda: scene.hold(strike, exchange))


async def _kill_before(strike: Strike, exchange: Exchange, scene: Scene) -> None:
    assert isinstance(scene, KillsClients)
    await scene.kill_client()
    exchange.link.cut_client()
    exchange.link.hang_up()


async def _kill_after(strike: Strike, exchange: Exchange, scene: Scene) -> None:
    await _finish_unheard(exchange)
    await _kill_before(strike, exchange, scene)


async def _outage(strike: Strike, exchange: Exchange, scene: Scene) -> None:
    if (strike.when or strike.fault.when) == "after":
        await _finish_unheard(exchange)
    await strike.cause_outage(exchange, scene)
    await _drop_request(strike, exchange, scene)


FAULTS = {
    "kill": Fault("at the timeout the client dies and its socket closes", at_timeout="die"),
    "cancel": Fault("at the timeout the client sends a CancelRequest", at_timeout="send-cancel"),
    "late-cancel": Fault(
        "the client's CancelRequest arrives during its next request", at_timeout="send-cancel", holds_cancel=True
    ),
    "abandon": Fault("at the timeout the client stops waiting and leaves the socket open", at_timeout="stop-waiting"),
    "blackhole": Fault("once the server has the request the link goes silent", _blackhole, "die"),
    "drop-request": Fault("the connection is cut before the server has the request", _drop_request, strikes_calls=True),
    "drop-reply": Fault(
        "the server finishes, the reply is lost, the connection is cut", _drop_reply, strikes_calls=True
    ),
    "late-request": Fault(
        "the client is cut, and the request arrives later", _late_request, holds="request", strikes_calls=True
    ),
    "slow-request": Fault(
        "the request is held past the timeout", _slow_request, "stop-waiting", holds="request", strikes_calls=True
    ),
    "slow-reply": Fault(
        "the reply is held past the timeout", _slow_reply, "stop-waiting", holds="reply", strikes_calls=True
    ),
    "redeliver": Fault(
        "the attempt succeeds, the layer above never hears, and the intent is run again", above="runs-again"
    ),
    "late-commit": Fault(
        "the server has run the statement, its commit is held, and the client is cut",
        _late_commit,
        holds="commit",
        strikes="commits",
    ),
    "slow-commit": Fault(
        "the server has run the statement, and its commit is held past the timeout",
        _slow_commit,
        "stop-waiting",
        holds="commit",
        strikes="commits",
    ),
    "overlap": Fault(
        "a second copy starts while the first one's commit is held",
        _slow_commit,
        holds="commit",
        above="overlaps",
        strikes="commits",
    ),
    "kill-before": Fault(
        "it is killed just before a commit, and run again", _kill_before, above="kills", strikes="commits"
    ),
    "kill-after": Fault(
        "it is killed just after a commit, and run again", _kill_after, above="kills", strikes="commits"
    ),
    "error": Fault("the server answers the request with an error", _error, strikes="statements"),
    "terminate": Fault("the backend is terminated", _outage, when="before"),
    "crash": Fault("the server crashes and recovers", _outage, when="after", successor="recovery"),
    "failover": Fault("a standby is promoted", _outage, when="after", successor="standby"),
    "restore": Fault("an older copy takes over", _outage, when="after", successor="backup"),
}

SWEPT = {
    "drop-reply": Strike("drop-reply"),
    "drop-reply-reset": Strike("drop-reply", reset=True),
    "drop-request": Strike("drop-request"),
    "redeliver": Strike("redeliver"),
    "kill": Strike("kill-after"),
    "kill-before": Strike("kill-before"),
    "error": Strike("error"),
    "late-request": Strike("late-request"),
    "late-commit": Strike("late-commit"),
    "overlap": Strike("overlap"),
    "slow-reply": Strike("slow-reply"),
    "slow-request": Strike("slow-request"),
    "slow-commit": Strike("slow-commit"),
}
"""What a sweep tries, by the name in its points. The plainest come first."""
QUICK = ("drop-reply", "drop-reply-reset", "drop-request", "redeliver", "late-request", "late-commit")
