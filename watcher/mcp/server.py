"""The server: which tools it offers, and how a failure reaches the model."""

from importlib.metadata import version
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, Tool, ToolAnnotations
from pydantic import ValidationError

from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.mcp.calls import Request
from watcher.mcp.grants import Grants
from watcher.mcp.tools import READERS, Tools, offered
from watcher.text import one_line

_INSTRUCTIONS = (
    "Give jobs to coding agents in other terminal panes: panes or spawn, dispatch, wait (again while timed_out), "
    "result. A job is done only when its status is completed; an idle pane proves nothing. Where a message names "
    "`panewatch NAME`, call the tool NAME. If there is no such tool, it is the user's decision: tell them."
)
_MAX_ERROR_CHARS = 1000


class Server(MCPServer[Any]):
    def __init__(self, context: Context, grants: Grants) -> None:
        super().__init__("panewatch", instructions=_INSTRUCTIONS, version=version("panewatch"), log_level="WARNING")
        tools = Tools(context, grants)
        for name in offered(grants):
            # The SDK runs a plain function on a worker thread. Codex asks its user before any tool that may write.
            self.add_tool(getattr(tools, name), annotations=ToolAnnotations(read_only_hint=name in READERS))

    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        for tool in tools:
            tool.input_schema["additionalProperties"] = False
        return tools

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Request | None = None
    ) -> CallToolResult | InputRequiredResult:
        schemas = {tool.name: tool.input_schema for tool in await self.list_tools()}
        if name not in schemas:
            raise _error(f"there is no tool {name[:60]!r}. Use one of {', '.join(schemas)}, or ask the user to do it.")
        known = schemas[name].get("properties", {})
        takes = f"Nothing was done. It takes: {', '.join(known) or 'nothing'}."
        # The SDK would drop these, and a misspelt `require` would give a job that nobody checks.
        if unknown := [key[:60] for key in arguments if key not in known]:
            raise _error(f"{name} has no argument {', '.join(unknown[:5])}. {takes}")
        try:
            return await super().call_tool(name, arguments, context)
        except ToolError as error:
            match error.__cause__:
                case PanewatchError() as cause:
                    raise _error(str(cause)) from cause
                case OSError() as cause:
                    raise _error(f"{cause}. Tell the user.") from cause
                case ValidationError() as cause if type(error) is ToolError:
                    faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in cause.errors()[:5])
                    raise _error(f"{name} got wrong arguments. {'; '.join(faults)}. {takes}") from cause
            raise


def _error(message: str) -> ToolError:
    return ToolError(one_line(message, _MAX_ERROR_CHARS))
