"""Define what the library holds: sessions, their messages and their native files."""

from typing import Literal

from msgspec import Struct

Role = Literal["user", "assistant"]
OWNER_MARK = "@"  # follows a teammate's name, in a session's name and in its folder


class Message(Struct, frozen=True, omit_defaults=True, gc=False):
    """This is one thing that the person typed or the assistant said: one line of a prose page."""

    id: str
    role: Role
    time: str | None
    content: str
    quarantine: bool = False


class NativeFile(Struct, frozen=True, omit_defaults=True):
    """This is one of the agent's own files, kept redacted under `native/`."""

    name: str
    size: int
    # Relative to the agent's store, with slashes. None for rows or excerpts, which are no file.
    path: str | None = None
    # Prose is derived from the parsed files, in the order in which the session lists them.
    parsed: bool = False


class Origin(Struct, frozen=True):
    """This holds the machine and store that a session was read from."""

    host: str
    platform: str
    home: str
    store: str


class Project(Struct, frozen=True, omit_defaults=True):
    """This is the git repository that a session ran in.

    Its clones and worktrees are one project.
    """

    name: str
    # The first commit, following first parents. A shallow or empty clone does not know it.
    root: str | None = None
    # The address of the remote `origin` as `host/owner/name`: no scheme, user, password or port.
    origin: str | None = None
    # The session's directory below the top of its checkout, with slashes. Empty at the top.
    place: str = ""


class Session(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """This holds the content of `session.json`.

    Times are in the form of `cly.store.system.times`.
    """

    agent: str
    session_id: str
    title: str = ""
    started: str | None = None
    updated: str | None = None
    directory: str | None = None
    project: Project | None = None
    # The branch that the session was last on, and every branch where there were several.
    branch: str | None = None
    branches: tuple[str, ...] = ()
    model: str | None = None
    forked_from: str | None = None
    # Set only where the parent was gone at capture; other subagents are in the parent's files.
    subagent_of: str | None = None
    message_count: int = 0
    quarantined: int = 0
    origin: Origin | None = None
    native: tuple[NativeFile, ...] = ()
    reader_version: int = 0
    redactions: dict[str, int] = {}
    unknown_records: dict[str, int] = {}
    unreadable_lines: int = 0
    # Raised when a rewritten source replaces a copy that would otherwise win a merge.
    generation: int = 0
    # Raised when the user undoes a redaction, so that the redacted copy gives way.
    unredacted: int = 0
    # The teammate who shared it. No session of the user's own library has one.
    owner: str | None = None

    @property
    def is_listed(self) -> bool:
        return self.message_count > 0 and not self.subagent_of

    @property
    def all_branches(self) -> tuple[str, ...]:
        """Return every branch that the session was on, in the order in which it came to them."""
        return tuple(dict.fromkeys(filter(None, (*self.branches, self.branch))))


class Entry(Struct, frozen=True):
    """This is a session at its place in one commit."""

    session: Session
    folder: str  # sessions/AGENT/YYYY-MM/ID
    tree: str
    revision: str  # the tree id of prose/
    # Set by the catalog's queries, which also put a chosen title in place of `session.title`.
    tags: tuple[str, ...] = ()

    @property
    def variant(self) -> str:
        """Return the side's name, which is empty except for further sides of a diverged session."""
        return self.folder.rpartition("/")[2].partition("~")[2]

    @property
    def name(self) -> str:
        """Return what selects exactly this entry on a command line."""
        owner = f"{self.session.owner}{OWNER_MARK}" if self.session.owner else ""
        suffix = f"~{self.variant}" if self.variant else ""
        return f"{owner}{self.session.agent}:{self.session.session_id}{suffix}"
