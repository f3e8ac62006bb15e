"""List every command, and the function that carries it out. Only the one that runs is imported."""

# A command's words -> module:function in cly.cli.commands.
COMMANDS = {
    # Every day
    "setup": "setup:setup",
    "status": "status:status",
    "capture": "capture:capture",
    # Archive
    "document capture": "capture:capture",
    "document status": "document_status:status",
    "document sources": "sources:sources",
    "document import": "importing:import_sessions",
    "document watch": "collector:watch",
    "document start": "collector:start",
    "document stop": "collector:stop",
    "document startup enable": "collector:startup_enable",
    "document startup disable": "collector:startup_disable",
    "document startup status": "collector:startup_status",
    "document catch-up": "catch_up:catch_up",
    "document file": "notes:file_plan",
    "document publish": "notes:publish",
    "document inbox": "inbox:inbox",
    # Find
    "list": "listing:list_sessions",
    "show": "show:show",
    "search": "search:search",
    "embed": "embed:embed",
    "blame": "blame:blame_file",
    "brief": "brief:brief",
    "log": "history:log",
    "diff": "history:diff",
    "tag": "labels:tag",
    "rename": "labels:rename",
    "stats": "stats:stats",
    "export": "export:export",
    "serve": "serve:serve",
    "mcp": "serve:mcp",
    # Launch
    "run": "launch:run",
    "pick": "pick:pick",
    "profile list": "profile:list_profiles",
    "profile show": "profile:show",
    "profile set": "profile:set_profile",
    "profile remove": "profile:remove",
    # Desk
    "snapshot save": "snapshot:save",
    "snapshot status": "snapshot:status",
    "snapshot list": "snapshot:list_snapshots",
    "snapshot bind": "snapshot:bind",
    "snapshot adopt": "snapshot:adopt",
    "snapshot restore": "snapshot_restore:restore",
    "snapshot reload": "snapshot_restore:reload",
    "snapshot auto enable": "snapshot_auto:enable",
    "snapshot auto disable": "snapshot_auto:disable",
    "snapshot auto status": "snapshot_auto:status",
    "snapshot auto save": "snapshot_auto:save",
    # Crashes
    "ps": "recover:ps",
    "recover": "recover:recover",
    "forget": "recover:forget",
    "prune": "recover:prune",
    "resume": "resume:resume",
    "install": "install:install",
    "uninstall": "install:uninstall",
    "doctor": "doctor:doctor",
    "hook": "launch:hook",
    # Move
    "save": "bundles:save",
    "restore": "restore:restore",
    "handoff": "handoff:handoff",
    "delete": "bundles:delete",
    "reindex": "bundles:reindex",
    # Keep
    "remote add": "remote:add",
    "remote list": "remote:list_remotes",
    "remote remove": "remote:remove",
    "share add": "share:add",
    "share list": "share:list_shares",
    "share remove": "share:remove",
    "share withhold": "share:withhold",
    "share allow": "share:allow",
    "share trust": "share:trust",
    "sync": "sync:sync",
    "verify": "upkeep:verify",
    "gc": "upkeep:gc",
    "erase": "erase:erase",
    "redact": "erase:redact",
}

# A group's help, and the subcommand that runs when none is named.
GROUPS = {
    "document": ("Capture conversations, and turn them into notes.", "capture"),
    "document startup": ("Start the collector at login.", "status"),
    "profile": ("Name an agent together with its flags, environment and store.", "list"),
    "snapshot": ("Save the agents that are running, and bring them back.", "save"),
    "snapshot auto": ("Keep a checkpoint in the background, and restore it at login.", "status"),
    "remote": ("Name the places that the library syncs to.", "list"),
    "share": ("Exchange one project's sessions with a team.", "list"),
}

# The sections of `cly --help`, in order. A command that none of them names is listed last.
SECTIONS = {
    "Every day": "setup status search list show resume pick",
    "Look deeper": "serve blame brief stats log diff tag rename export",
    "Archive and back up": "capture document sync remote verify",
    "Start agents, and bring them back": "run profile ps recover snapshot",
    "Move and share sessions": "share save restore handoff",
    "Remove things": "erase redact delete forget prune uninstall",
    "Plumbing": "doctor install mcp embed gc reindex hook",
}

# Commands that sound alike. The help of each ends with its line.
ALIKE = {
    ("resume", "restore", "recover"): (
        "Which is which: `resume` continues one session here, `restore` only writes a session into "
        "its agent's store, and `recover` reopens all that a crash ended."
    ),
    ("erase", "delete", "forget", "prune"): (
        "Which is which: only `erase` removes a conversation from the library. `delete` removes a "
        "saved bundle, `forget` takes a dead session off the list of `recover`, and `prune` drops "
        "old entries of that list."
    ),
}

NAMES = frozenset(words.partition(" ")[0] for words in COMMANDS)

# The commands that `cly NAME` means even where a profile has that name. This set never grows: a
# later command yields to such a profile, and is then reached as `cly -- NAME`.
RESERVED = frozenset(
    {"delete", "diff", "doctor", "document", "erase", "export", "forget", "gc", "handoff", "hook"}
    | {"install", "list", "log", "mcp", "pick", "profile", "prune", "ps", "recover", "redact"}
    | {"reindex", "remote", "restore", "resume", "run", "save", "search", "serve", "show"}
    | {"snapshot", "stats", "sync", "uninstall", "verify"}
)
