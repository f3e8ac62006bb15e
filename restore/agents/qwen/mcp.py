"""Tell where Qwen Code lists its MCP servers."""

import os

from cly.restore.hooks.mcp import McpFile

FILE = McpFile(lambda store: os.path.join(store, "settings.json"))
