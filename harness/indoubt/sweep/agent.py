"""An MCP tool as the subject. The sweep plays the agent: after a timeout or an error, it calls again."""

import asyncio
import json
import logging
import shlex
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import psutil

from indoubt.errors import BadInput
from indoubt.inputs import unknown
from indoubt.sweep.processes import check_runnable, kept
from indoubt.sweep.trial import Ending, Session, Trial
from indoubt.waiting import first

try:
    import anyio
    from mcp import Client, MCPError, StdioServerParameters, stdio_client
    from mcp.types import CONNECTION_CLOSED, TextContent
except ImportError:
    raise BadInput("--mcp needs the MCP SDK, version 2.4 or later. Install indoubt[mcp]") from None

PLACEHOLDER = "{operation_id}"

# Without a handler, the SDK prints a traceback for each stray line of a server's.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class Agent:
    can_be_killed = True
    is_called_again = True

    def __init__(
        self, command: Sequence[str], tool: str, arguments: str, timeout: float, reproduce: Callable[[str], str]
    ) -> None:
        check_runnable(command)
        self.title = f"{tool} of {shlex.join(command)}"
        self.reproduce = reproduce
        self.command = command
        self.tool = tool
        self._arguments = arguments
        self.timeout = timeout
        self.arguments_for("")

    @asynccontextmanager
    async def session(self, trial: Trial) -> AsyncIterator[Session]:
        host = _Host(self, trial)
        try:
            yield host
            await trial.holder.finish()
        finally:
            await host.stop_server()

    def arguments_for(self, operation_id: str) -> dict[str, Any]:
        try:
            arguments = json.loads(self._arguments.replace(PLACEHOLDER, operation_id))
        except (ValueError, RecursionError) as error:
            raise BadInput(f"""--args: not JSON: {error}. Write it as '{{"key": "{PLACEHOLDER}"}}'""") from None
        if not isinstance(arguments, dict):
            raise BadInput("""--args: give a JSON object, such as '{"amount": 100}'""")
        return arguments


class _Host:
    """Starts the server when a call needs one, and again after it has died."""

    def __init__(self, agent: Agent, trial: Trial) -> None:
        self._agent, self._trial = agent, trial
        self._client: asyncio.Future[Client | BadInput | None] | None = None
        self._serving: tuple[asyncio.Task[None], anyio.CancelScope] | None = None
        self._calls = 0

    async def attempt(self) -> Ending:
        if self._client is None:
            self._client, scope = asyncio.get_running_loop().create_future(), anyio.CancelScope()
            self._serving = asyncio.create_task(self._serve(self._client, scope)), scope
        match await asyncio.shield(self._client):
            case BadInput() as refusal:
                raise refusal
            case None:
                ending: Ending = "failed", "does not answer as an MCP server"
            case client:
                try:
                    return await self._call(client)
                except MCPError as error:
                    self._trial.output.add(f"\n{error}\n".encode(errors="replace"))
                    ending = "unknown", "the server dies"
        await self.stop_server()
        return ending

    async def kill(self) -> None:
        """The SDK does not tell its child's pid, so the keeper is known by the run that it serves."""
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                if child.environ().get("INDOUBT_OPERATION_ID") == self._trial.operation_id:
                    child.terminate()
                    while child.status() != psutil.STATUS_ZOMBIE:
                        await asyncio.sleep(0.003)

    async def stop_server(self) -> None:
        serving, self._serving, self._client = self._serving, None, None
        if serving:
            task, scope = serving
            scope.cancel()  # the SDK's clean-up is safe only from anyio's own kind of cancellation
            await asyncio.wait([task])

    async def _serve(self, ready: asyncio.Future[Client | BadInput | None], scope: anyio.CancelScope) -> None:
        trial, tool = self._trial, self._agent.tool
        program, *arguments = kept(self._agent.command, trial.surroundings.ledger)
        server = StdioServerParameters(command=program, args=arguments, env=trial.variables())
        with scope, trial.output.pipe() as errors:
            try:
                async with Client(stdio_client(server, errors)) as client:
                    tools = await _tool_names(client)
                    ready.set_result(client if tool in tools else BadInput(f"--mcp: {unknown('tool', tool, tools)}"))
                    await anyio.sleep_forever()
            except* Exception as failures:
                trial.output.add(f"\n{_first(failures)}\n".encode(errors="replace"))
        if not ready.done():
            ready.set_result(None)

    async def _call(self, client: Client) -> Ending:
        trial, agent = self._trial, self._agent
        call = asyncio.ensure_future(client.call_tool(agent.tool, agent.arguments_for(trial.operation_id)))
        self._calls += 1
        try:
            # Only the first call times out, and not before its fault, so that a busy machine changes nothing.
            if self._calls == 1 and not trial.above and await first(asyncio.shield(call), self._runs_out()):
                return "unknown", "the call times out"
            result = await call
        except MCPError as error:
            if error.code == CONNECTION_CLOSED:
                raise
            failed, said = True, str(error)
        else:
            failed, said = result.is_error, " ".join(p.text for p in result.content if isinstance(p, TextContent))
        finally:
            call.cancel()  # the SDK tells the server
            await asyncio.wait([call])
        trial.output.add(f"\n{said}\n".encode(errors="replace"))
        return ("failed", "the call returns an error") if failed else ("done", "the call returns")

    async def _runs_out(self) -> None:
        await self._trial.struck.wait()
        await asyncio.sleep(self._agent.timeout)


async def _tool_names(client: Client) -> list[str]:
    page = await client.list_tools()
    names = [tool.name for tool in page.tools]
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        names += [tool.name for tool in page.tools]
    return names


def _first(failure: BaseException) -> BaseException:
    return _first(failure.exceptions[0]) if isinstance(failure, BaseExceptionGroup) else failure
