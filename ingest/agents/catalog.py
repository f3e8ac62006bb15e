"""Every agent that cly knows, declared once.

This is plain data, so that the hook and the launcher can afford to import it. An agent's code
lies in `ingest/agents/FOLDER` and `restore/agents/FOLDER`, and no other code names an agent.
"""

from typing import Literal, NamedTuple

Capability = Literal[
    "activity",  # ingest: activity.py finds its tool calls and token counts.
    "review",  # ingest: review.py runs it as a model that only answers.
    "launch",  # restore: client.py knows its flags and processes.
    "hooks",  # restore: hooks.py knows what its settings say about hooks.
    "mcp",  # restore: mcp.py knows where it lists its MCP servers.
    "restore",  # restore: transplant.py puts its sessions back.
    "names-session",  # A running client tells which session it holds.
    "records-options",  # Its history tells which permissions are in force.
    "keeps-directory",  # It continues a session only in the directory where that began.
]


class Agent(NamedTuple):
    name: str
    title: str  # what its makers call it
    can: tuple[Capability, ...] = ()
    aliases: tuple[str, ...] = ()  # other names that a user may type
    imported_as: tuple[str, ...] = ()  # the names in imported files that are stored as `name`
    variables: tuple[str, ...] = ()  # those that move its stores, the main one first
    relative_variables: tuple[str, ...] = ()  # those that name a file inside its store
    prefixes: tuple[str, ...] = ()  # how all the variables that steer it begin
    instructions: tuple[str, ...] = ("AGENTS.md",)  # the files whose orders it obeys
    color: str = ""  # its mark in the viewer

    @property
    def folder(self) -> str:
        return self.name.replace("-", "_")


_ROWS = (
    Agent(
        "claude",
        "Claude Code",
        can=("activity", "review", "launch", "mcp", "hooks", "restore", "names-session"),
        aliases=("claude-code",),
        imported_as=("claude-code",),
        variables=("CLAUDE_CONFIG_DIR",),
        prefixes=("CLAUDE", "ANTHROPIC_"),
        instructions=("CLAUDE.md",),
        color="#d97757",
    ),
    Agent(
        "codex",
        "Codex",
        can=(
            "activity",
            "review",
            "launch",
            "mcp",
            "hooks",
            "restore",
            "names-session",
            "records-options",
        ),
        variables=("CODEX_HOME", "CODEX_SQLITE_HOME"),
        prefixes=("CODEX_", "OPENAI_"),
        color="#16a385",
    ),
    Agent(
        "gemini",
        "Gemini CLI",
        can=("activity", "launch", "mcp", "hooks", "restore"),
        variables=("GEMINI_CLI_HOME",),
        prefixes=("GEMINI_",),
        instructions=("GEMINI.md",),
        color="#4a86f0",
    ),
    Agent(
        "qwen",
        "Qwen Code",
        can=("activity", "launch", "mcp", "hooks", "restore", "names-session"),
        aliases=("qwen-code",),
        variables=("QWEN_HOME", "QWEN_RUNTIME_DIR"),
        prefixes=("QWEN_",),
        instructions=("QWEN.md",),
        color="#8f62e8",
    ),
    Agent(
        "opencode",
        "OpenCode",
        can=("activity", "launch", "mcp", "restore", "keeps-directory"),
        variables=("CLY_OPENCODE_HOME",),
        relative_variables=("OPENCODE_DB",),
        prefixes=("OPENCODE_",),
        color="#cf9f1c",
    ),
    Agent(
        "copilot",
        "GitHub Copilot CLI",
        can=("activity", "launch", "mcp"),
        variables=("COPILOT_HOME",),
        prefixes=("COPILOT_",),
        instructions=("AGENTS.md", "copilot-instructions.md"),
        color="#d45ba6",
    ),
    Agent(
        "pi",
        "pi",
        can=("activity", "launch"),
        variables=("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"),
        prefixes=("PI_",),
        color="#2fa6c9",
    ),
    Agent(
        "kimi",
        "Kimi",
        can=("activity", "launch", "mcp"),
        aliases=("kimi-code",),
        variables=("KIMI_CODE_HOME", "KIMI_SHARE_DIR"),
        prefixes=("KIMI_",),
        color="#7ba832",
    ),
    Agent(
        "muse",
        "Muse Code",
        can=("launch",),
        aliases=("muse-code",),
        variables=("CLY_MUSE_HOME",),
    ),
    Agent("antigravity", "Antigravity", instructions=("GEMINI.md",)),
    Agent(
        "cursor",
        "Cursor",
        variables=("CURSOR_DATA_DIR", "CURSOR_CONFIG_DIR"),
        prefixes=("CURSOR_",),
    ),
    Agent(
        "cline",
        "Cline",
        variables=("CLINE_DIR", "CLINE_DATA_DIR", "CLINE_SESSION_DATA_DIR"),
        prefixes=("CLINE_",),
    ),
    Agent("aider", "Aider", variables=("AIDER_CHAT_HISTORY_FILE",), prefixes=("AIDER_",)),
    Agent(
        "copilot-chat",
        "Copilot Chat in VS Code",
        can=("activity",),
        instructions=("AGENTS.md", "copilot-instructions.md"),
    ),
    Agent(
        "openclaw",
        "OpenClaw",
        can=("activity",),
        variables=("OPENCLAW_STATE_DIR", "OPENCLAW_HOME"),
        prefixes=("OPENCLAW_",),
    ),
    Agent(
        "omp",
        "Oh My Pi",
        can=("activity",),
        relative_variables=("PI_CONFIG_DIR",),
        prefixes=("OMP_",),
    ),
    Agent(
        "kilo",
        "Kilo Code",
        can=("activity",),
        aliases=("kilo-code",),
        variables=("CLY_KILO_HOME",),
        relative_variables=("KILO_DB",),
        prefixes=("KILO_",),
    ),
    Agent("roo", "Roo Code", can=("activity",), aliases=("roo-code",)),
    Agent(
        "crush",
        "Crush",
        can=("activity",),
        variables=("CRUSH_GLOBAL_DATA",),
        prefixes=("CRUSH_",),
        instructions=("AGENTS.md", "CRUSH.md"),
    ),
    Agent(
        "vibe",
        "Mistral Vibe",
        can=("activity",),
        variables=("VIBE_HOME",),
        prefixes=("VIBE_",),
    ),
    Agent(
        "goose",
        "Goose",
        can=("activity",),
        variables=("GOOSE_PATH_ROOT",),
        prefixes=("GOOSE_",),
        instructions=("AGENTS.md", ".goosehints"),
    ),
    Agent("generic-markdown", "Markdown diaries", instructions=()),
)

CATALOG = {agent.name: agent for agent in _ROWS}
# Whose hook it is when nothing tells, and the agent that hints give as an example.
DEFAULT_AGENT = _ROWS[0].name

_ALIASES = {alias: agent.name for agent in _ROWS for alias in agent.aliases}


def canonical_agent(name: str) -> str:
    """Return the name under which cly keeps the agent that a user calls `name`."""
    name = name.strip().lower()
    return _ALIASES.get(name, name)


def agents_that_can(capability: Capability) -> tuple[str, ...]:
    return tuple(agent.name for agent in _ROWS if capability in agent.can)


def can(agent: str, capability: Capability) -> bool:
    return agent in CATALOG and capability in CATALOG[agent].can


def store_variable(agent: str) -> str:
    """Return the main variable that moves the agent's store, or nothing if it has none."""
    return next(iter(CATALOG[agent].variables), "") if agent in CATALOG else ""
