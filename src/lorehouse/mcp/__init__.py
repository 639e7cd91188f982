"""Lorehouse as an MCP server, over any client."""

from lorehouse.mcp.server import create_server, serve_stdio

__all__ = ["create_server", "serve_stdio"]
