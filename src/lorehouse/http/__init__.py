"""The server: the native API, MCP over HTTP, and the routes of other products."""
