"""What the intents of one case share while it plays."""

import hashlib
import uuid
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from indoubt.bench.play.clients import Address, Client, HttpClient, PsycopgClient
from indoubt.bench.play.cues import Cues
from indoubt.bench.play.provider import Provider
from indoubt.bench.play.psql import PsqlClient
from indoubt.bench.play.session import Session
from indoubt.bench.scenario.case import Case
from indoubt.postgres.database import options
from indoubt.postgres.images import CONFIRM_ROLE
from indoubt.postgres.server import Server
from indoubt.run.run import Run
from indoubt.run.upstream import TracedDatabase
from indoubt.wire.link import Plan
from indoubt.wire.proxy import HttpProxy, Proxy


@dataclass
class Stage:
    case: Case
    server: Server
    run: Run
    provider: Provider | None
    cues: Cues = field(default_factory=Cues)
    pools: dict[str, list[Session]] = field(default_factory=lambda: defaultdict(list))
    calls: dict[str, Session] = field(default_factory=dict)
    """By the reference that the outside service knows."""

    def token(self, *names: object) -> str:
        """A key that is the same on every run with this seed, and says nothing of the case."""
        digest = hashlib.sha256(repr((self.case.seed, self.case.id, *names)).encode()).digest()
        return str(uuid.UUID(bytes=digest[:16], version=4))

    async def connect(self, database: TracedDatabase, *, only_to_confirm: bool = False) -> Session:
        async def make_client(port: int) -> Client:
            user, settings = (CONFIRM_ROLE, {}) if only_to_confirm else ("postgres", self.case.settings)
            address = Address(port, database.name, user, self.server.password, options(settings))
            if self.case.file.scenario.client == "psql":
                return await PsqlClient.open(self.server.psql, address)
            return await PsycopgClient.open(address)

        return await self._open(lambda plan: self.run.proxy(plan, database), make_client)

    async def dial(self, reference: str) -> Session:
        assert self.provider
        service = self.provider.port

        async def make_client(port: int) -> Client:
            return HttpClient(port, reference)

        session = await self._open(lambda plan: HttpProxy(self.run.tasks, self.run.tap, plan, service), make_client)
        self.calls[reference] = session
        return session

    async def _open(
        self, make_proxy: Callable[[Plan], Proxy], make_client: Callable[[int], Awaitable[Client]]
    ) -> Session:
        session = await Session.open(self.run.tasks, make_proxy, make_client)
        self.run.turn.rest()  # starting is what costs time; from here on the case mostly waits
        return session
