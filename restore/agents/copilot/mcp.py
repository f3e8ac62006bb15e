"""Tell where Copilot CLI lists its MCP servers."""

import os

from cly.restore.hooks.mcp import McpFile

FILE = McpFile(
    lambda store: os.path.join(store, "mcp-config.json"),
    entry=lambda words: {"type": "local", "command": words[0], "args": words[1:], "tools": ["*"]},
)
