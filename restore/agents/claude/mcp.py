"""Tell where Claude Code lists its MCP servers."""

import os

from cly.restore.hooks.mcp import McpFile
from cly.store.config.locations import home

FILE = McpFile(
    lambda store: os.path.join(
        store if os.environ.get("CLAUDE_CONFIG_DIR") else home(), ".claude.json"
    )
)
