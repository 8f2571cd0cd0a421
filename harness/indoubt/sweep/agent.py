"""An MCP tool as the subject. The sweep plays the agent: after a timeout or an error, it calls again."""

import asyncio
import json
import logging
import shlex
from collections.abc import Callable, Sequence
from typing import Any

from indoubt.errors import BadInput
from indoubt.inputs import unknown
from indoubt.sweep.processes import check_runnable, environment, kept
from indoubt.sweep.trial import Trial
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
    def __init__(
        self, command: Sequence[str], tool: str, arguments: str, timeout: float, reproduce: Callable[[str], str]
    ) -> None:
        check_runnable(command)
        self.title = f"{tool} of {shlex.join(command)}"
        self.reproduce = reproduce
        self._command = command
        self._tool = tool
        self._arguments = arguments
        self._timeout = timeout
        self._arguments_for("")

    async def run(self, trial: Trial) -> None:
        # The SDK's clean-up is safe only from anyio's own kind of cancellation.
        scope = anyio.CancelScope()

        async def scoped() -> None:
            with scope:
                while self._calls_again(trial):
                    await self._use_server(trial)

        task = asyncio.create_task(scoped())
        try:
            await asyncio.shield(task)
        finally:
            scope.cancel()
            await asyncio.wait([task])

    def _calls_again(self, trial: Trial) -> bool:
        allowed = max(2, trial.allowed_attempts) if trial.point else 1
        return trial.reported != "done" and len(trial.attempts) < allowed

    async def _use_server(self, trial: Trial) -> None:
        """Returns early if the server dies, and then a host starts it again."""
        program, *arguments = kept(self._command)
        server = StdioServerParameters(command=program, args=arguments, env=environment(trial.url, trial.operation_id))
        tools = None
        with trial.output.pipe() as errors:
            try:
                async with Client(stdio_client(server, errors)) as client:
                    tools = await _tool_names(client)
                    while self._tool in tools and self._calls_again(trial):
                        trial.begin_attempt()
                        await self._call(client, trial)
                    await trial.holder.finish()
            except* MCPError as failures:
                trial.output.add(f"\n{_first(failures)}\n".encode(errors="replace"))
                if tools is None:
                    trial.end_attempt("failed", "does not answer as an MCP server")
                else:
                    trial.end_attempt("unknown", "the server dies")
        if tools is not None and self._tool not in tools:
            raise BadInput(f"--mcp: {unknown('tool', self._tool, tools)}")

    async def _call(self, client: Client, trial: Trial) -> None:
        call = asyncio.ensure_future(client.call_tool(self._tool, self._arguments_for(trial.operation_id)))
        try:
            # Only the first call times out, and not before its fault, so that a busy machine changes nothing.
            if not trial.attempts and await first(asyncio.shield(call), self._runs_out(trial)):
                trial.end_attempt("unknown", "the call times out")
                return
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
        trial.end_attempt(*(("failed", "the call returns an error") if failed else ("done", "the call returns")))

    async def _runs_out(self, trial: Trial) -> None:
        await trial.struck.wait()
        await asyncio.sleep(self._timeout)

    def _arguments_for(self, operation_id: str) -> dict[str, Any]:
        try:
            arguments = json.loads(self._arguments.replace(PLACEHOLDER, operation_id))
        except (ValueError, RecursionError) as error:
            raise BadInput(f"""--args: not JSON: {error}. Write it as '{{"key": "{PLACEHOLDER}"}}'""") from None
        if not isinstance(arguments, dict):
            raise BadInput("""--args: give a JSON object, such as '{"amount": 100}'""")
        return arguments


async def _tool_names(client: Client) -> list[str]:
    page = await client.list_tools()
    names = [tool.name for tool in page.tools]
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        names += [tool.name for tool in page.tools]
    return names


def _first(failure: BaseException) -> BaseException:
    return _first(failure.exceptions[0]) if isinstance(failure, BaseExceptionGroup) else failure
