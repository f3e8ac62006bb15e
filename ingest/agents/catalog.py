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
    stores: tuple[str, ...] = ()  # where it keeps its sessions, in the notation of `places`
    further_stores: tuple[str, ...] = ()  # those that count only where they exist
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


_VS_CODE = (
    "{apps}/Code/User",
    "{apps}/Code - Insiders/User",
    "{apps}/VSCodium/User",
    "~/.vscode-server/data/User",
)


def _extension(name: str) -> tuple[str, ...]:
    """Return the folders of an extension in VS Code and its forks."""
    editors = (*_VS_CODE, "{apps}/Cursor/User", "{apps}/Windsurf/User")
    return tuple(f"{editor}/globalStorage/{name}" for editor in editors)


_ROWS = (
    Agent(
        "claude",
        "Claude Code",
        stores=("$CLAUDE_CONFIG_DIR or ~/.claude",),
        further_stores=("{apps}/Claude/local-agent-mode-sessions",),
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
        stores=("$CODEX_HOME or ~/.codex",),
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
        stores=("$GEMINI_CLI_HOME/.gemini or ~/.gemini",),
        can=("activity", "launch", "mcp", "hooks", "restore"),
        variables=("GEMINI_CLI_HOME",),
        prefixes=("GEMINI_",),
        instructions=("GEMINI.md",),
        color="#4a86f0",
    ),
    Agent(
        "qwen",
        "Qwen Code",
        stores=("$QWEN_RUNTIME_DIR", "$QWEN_HOME or ~/.qwen"),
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
        stores=("$CLY_OPENCODE_HOME or {data}/opencode",),
        further_stores=("$CLY_OPENCODE_HOME/$OPENCODE_DB or {data}/opencode/$OPENCODE_DB",),
        can=("activity", "launch", "mcp", "restore", "keeps-directory"),
        variables=("CLY_OPENCODE_HOME",),
        relative_variables=("OPENCODE_DB",),
        prefixes=("OPENCODE_",),
        color="#cf9f1c",
    ),
    Agent(
        "copilot",
        "GitHub Copilot CLI",
        stores=("$COPILOT_HOME or ~/.copilot",),
        can=("activity", "launch", "mcp"),
        variables=("COPILOT_HOME",),
        prefixes=("COPILOT_",),
        instructions=("AGENTS.md", "copilot-instructions.md"),
        color="#d45ba6",
    ),
    Agent(
        "pi",
        "pi",
        stores=("$PI_CODING_AGENT_DIR or ~/.pi/agent", "$PI_CODING_AGENT_SESSION_DIR"),
        can=("activity", "launch"),
        variables=("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"),
        prefixes=("PI_",),
        color="#2fa6c9",
    ),
    Agent(
        "kimi",
        "Kimi",
        stores=("$KIMI_CODE_HOME or ~/.kimi-code", "$KIMI_SHARE_DIR or ~/.kimi"),
        can=("activity", "launch", "mcp"),
        aliases=("kimi-code",),
        variables=("KIMI_CODE_HOME", "KIMI_SHARE_DIR"),
        prefixes=("KIMI_",),
        color="#7ba832",
    ),
    Agent(
        "muse",
        "Muse Code",
        stores=("$CLY_MUSE_HOME or {data}/muse",),
        can=("launch",),
        aliases=("muse-code",),
        variables=("CLY_MUSE_HOME",),
    ),
    Agent(
        "antigravity",
        "Antigravity",
        stores=("~/.gemini/antigravity",),
        further_stores=("~/.gemini/antigravity*",),
        instructions=("GEMINI.md",),
    ),
    Agent(
        "cursor",
        "Cursor",
        stores=("{apps}/Cursor/User", "$CURSOR_DATA_DIR or $CURSOR_CONFIG_DIR or ~/.cursor"),
        variables=("CURSOR_DATA_DIR", "CURSOR_CONFIG_DIR"),
        prefixes=("CURSOR_",),
    ),
    Agent(
        "cline",
        "Cline",
        stores=("$CLINE_DATA_DIR or $CLINE_DIR/data or ~/.cline/data", "$CLINE_SESSION_DATA_DIR"),
        further_stores=_extension("saoudrizwan.claude-dev"),
        variables=("CLINE_DIR", "CLINE_DATA_DIR", "CLINE_SESSION_DATA_DIR"),
        prefixes=("CLINE_",),
    ),
    Agent(
        "aider",
        "Aider",
        stores=("$AIDER_CHAT_HISTORY_FILE or ~/.aider.chat.history.md",),
        variables=("AIDER_CHAT_HISTORY_FILE",),
        prefixes=("AIDER_",),
    ),
    Agent(
        "copilot-chat",
        "Copilot Chat in VS Code",
        stores=("{apps}/Code/User",),
        further_stores=_VS_CODE,
        can=("activity",),
        instructions=("AGENTS.md", "copilot-instructions.md"),
    ),
    Agent(
        "openclaw",
        "OpenClaw",
        stores=("$OPENCLAW_STATE_DIR or $OPENCLAW_HOME/.openclaw or ~/.openclaw",),
        further_stores=tuple(
            f"$OPENCLAW_HOME/{name} or ~/{name}"
            for name in (".clawdbot", ".moltbot", ".openclaw-*")
        ),
        can=("activity",),
        variables=("OPENCLAW_STATE_DIR", "OPENCLAW_HOME"),
        prefixes=("OPENCLAW_",),
    ),
    Agent(
        "omp",
        "Oh My Pi",
        stores=("~/$PI_CONFIG_DIR/agent or ~/.omp/agent",),
        further_stores=(
            "{data}/omp",
            "{data}/omp/profiles/*",
            "~/$PI_CONFIG_DIR/profiles/*/agent or ~/.omp/profiles/*/agent",
        ),
        can=("activity",),
        relative_variables=("PI_CONFIG_DIR",),
        prefixes=("OMP_",),
    ),
    Agent(
        "kilo",
        "Kilo Code",
        stores=("$CLY_KILO_HOME or {data}/kilo",),
        further_stores=(
            "$CLY_KILO_HOME/$KILO_DB or {data}/kilo/$KILO_DB",
            *_extension("kilocode.kilo-code"),
            "~/.kilocode/cli/global",
        ),
        can=("activity",),
        aliases=("kilo-code",),
        variables=("CLY_KILO_HOME",),
        relative_variables=("KILO_DB",),
        prefixes=("KILO_",),
    ),
    Agent(
        "roo",
        "Roo Code",
        stores=("{apps}/Code/User/globalStorage/rooveterinaryinc.roo-cline",),
        further_stores=(
            *_extension("rooveterinaryinc.roo-cline"),
            *_extension("rooveterinaryinc.roo-code-nightly"),
            "~/.vscode-mock/global-storage",
        ),
        can=("activity",),
        aliases=("roo-code",),
    ),
    Agent(
        "crush",
        "Crush",
        stores=("$CRUSH_GLOBAL_DATA or $XDG_DATA_HOME/crush or {local}/crush or {data}/crush",),
        can=("activity",),
        variables=("CRUSH_GLOBAL_DATA",),
        prefixes=("CRUSH_",),
        instructions=("AGENTS.md", "CRUSH.md"),
    ),
    Agent(
        "vibe",
        "Mistral Vibe",
        stores=("$VIBE_HOME or ~/.vibe",),
        can=("activity",),
        variables=("VIBE_HOME",),
        prefixes=("VIBE_",),
    ),
    Agent(
        "goose",
        "Goose",
        stores=("$GOOSE_PATH_ROOT/data or {roaming}/Block/goose/data or {data}/goose",),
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
