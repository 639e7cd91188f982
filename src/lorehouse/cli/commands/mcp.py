"""mcp: the tools, over stdio."""

import typer

from lorehouse.cli.invocation import invocation


def mcp(ctx: typer.Context) -> None:
    """Serve MCP over stdin and stdout."""
    import lorehouse
    from lorehouse.mcp import serve_stdio

    run = invocation(ctx)
    with lorehouse.open(run.db, token=run.token, workspace=run.workspace) as memory:
        serve_stdio(memory)
