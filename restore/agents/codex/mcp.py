"""Tell where Codex lists its MCP servers."""

import os

from cly.restore.hooks.mcp import McpFile

FILE = McpFile(lambda store: os.path.join(store, "config.toml"), "mcp_servers")
