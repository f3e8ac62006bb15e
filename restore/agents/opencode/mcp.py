"""Tell where OpenCode lists its MCP servers."""

import os

from cly.restore.hooks.mcp import McpFile
from cly.store.config.locations import config_home


def _path(_: str) -> str:
    plain = os.path.join(os.path.dirname(config_home()), "opencode", "opencode.json")
    return f"{plain}c" if os.path.exists(f"{plain}c") else plain


FILE = McpFile(_path, "mcp", lambda words: {"type": "local", "command": words})
