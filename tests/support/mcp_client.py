"""The SDK's own client, on a `panewatch mcp` of a test bed."""

from contextlib import contextmanager
from functools import partial

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from tests.support.bed import PANEWATCH


@contextmanager
def lead_of(bed, *flags, env=None):
    server = StdioServerParameters(
        command=PANEWATCH, args=["mcp", *map(str, flags)], env=bed.env | (env or {}), cwd=bed.workspace
    )
    log = bed.folder / "mcp.log"
    with (
        log.open("a") as errors,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(stdio_client(server, errors))) as client,
    ):
        yield Lead(portal, client)
    assert "Traceback" not in log.read_text(), log.read_text()


class Lead:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def start(self, tool, meta=None, **arguments):
        """A future. Cancelling it cancels the call."""
        return self.portal.start_task_soon(partial(self.client.call_tool, tool, arguments, meta=meta))

    def call(self, tool, **arguments):
        result = self.start(tool, **arguments).result()
        assert not result.is_error, result.content
        return result.structured_content

    def refusal(self, tool, **arguments):
        result = self.start(tool, **arguments).result()
        assert result.is_error, result.content
        return result.content[0].text

    def wait(self, job_id):
        while (waited := self.call("wait", job_ids=[job_id]))["timed_out"]:
            pass
        return waited["jobs"][0]
