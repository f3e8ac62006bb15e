"""Add a share: find its project, look at what is there already, and choose this member's name."""

import getpass
import os
import re
from contextlib import suppress
from itertools import count
from pathlib import Path
from unicodedata import normalize

import msgspec
from msgspec.structs import asdict, replace

from cly.store.errors import ClyError, UsageError
from cly.store.filters import directory_spellings
from cly.store.model import Project
from cly.store.projects.git import GitFailed, git
from cly.store.projects.identity import project_at
from cly.store.projects.worktrees import find_checkout
from cly.store.remotes.checks import checked_remote
from cly.store.remotes.encryption import Keys, new_key
from cly.store.remotes.settings import Remote
from cly.store.remotes.storage import Storage
from cly.store.shares.files import Marker, ShareFiles, member_id
from cly.store.shares.memory import Member, recall, remember, shares_lock, signing_secret
from cly.store.shares.parts import public_key
from cly.store.shares.settings import MEMBER_NAME, Share, configured_shares, named_share
from cly.store.system.files import write_atomic
from cly.store.system.text import well_formed


class Request(msgspec.Struct, frozen=True, kw_only=True):
    """This says what the user asked for. None leaves a setting as it is."""

    remote: Remote
    encrypt: bool = False
    member: str | None = None
    take_over: bool = False
    since: str | None = None
    prose_only: bool | None = None


class Joining(msgspec.Struct):
    """This says what `share add` found, and will write."""

    name: str
    share: Share
    is_key_new: bool
    is_new: bool  # The place holds no share yet.
    teammates: int
    take_over: bool


def plan_joining(name: str, request: Request) -> Joining:
    """Check a share of the current directory's project and look at it, changing nothing.

    Adding the same name and URL again changes its settings, or adds recipients or this clone.
    """
    old = configured_shares().get(name)
    remote, is_key_new = checked_remote("share", name, request.remote, old, encrypt=request.encrypt)
    share = _settings(remote, old, request)
    Keys(share.recipients, "" if is_key_new else share.key)  # Refuses a key that is not valid.
    with Storage(share) as storage:
        files = ShareFiles(share, storage, None)
        if marker := files.marker():
            _refuse_unlike(share, marker, storage.url, is_known=bool(old))
        else:
            files.refuse_foreign()
        taken = set(files.part_files()) - set(map(member_id, _own_names(share)))
    share = replace(share, member=_free_name(share, request, taken))
    if marker and not old:
        # Taken only now, when the user sees them: whoever can write there could add one.
        share = replace(share, recipients=Keys([*share.recipients, *marker.recipients]).recipients)
    return Joining(name, share, is_key_new, not marker, len(taken), request.take_over)


def prepare(plan: Joining) -> Share:
    """Make the key and the marker, where there are none, and return the settings to save."""
    share = plan.share
    if plan.is_key_new:
        write_atomic(share.key, new_key())
    if keys := Keys.of(share):
        share = replace(share, recipients=keys.recipients)
    if plan.is_new:
        with Storage(share) as storage:
            ShareFiles(share, storage, keys).write_marker()
    if plan.take_over:
        memory = recall(share)
        memory.members[share.member] = Member(public_key(signing_secret(share)))
        remember(share, memory)
    return share


def trust(name: str, member: str) -> str:
    """Accept the key that last signed a member's part in place of the known one, and return it."""
    share = named_share(name)
    with shares_lock():
        memory = recall(share)
        known = memory.members.get(member.strip().lower())
        if not known or not known.offered_key:
            message = f"No sync has reported a new key of {member!r} in {name}."
            raise ClyError(
                message, hint="`cly share list` shows the keys.", code="share-no-new-key"
            )
        known.key, known.offered_key, known.sequence = known.offered_key, "", 0
        remember(share, memory)
    return known.key


def _settings(remote: Remote, old: Share | None, request: Request) -> Share:
    top, project = _project_here()
    share = old or Share(
        url=remote.url, member=_usual_name(top), project=project.name, root=project.root
    )
    is_same = (project.root and project.root == share.root) or project.origin in share.origins
    if old and not is_same:
        message = f"That share is of the project {old.project}, and this is {project.name}."
        raise ClyError(message, hint="Give it a share of its own.", code="share-other-project")
    places = map(well_formed, directory_spellings(str(top)))
    return replace(
        share,
        **asdict(remote),
        origins=tuple(dict.fromkeys(filter(None, [*share.origins, project.origin]))),
        directories=tuple(dict.fromkeys([*share.directories, *places])),
        since=request.since or share.since,
        prose_only=share.prose_only if request.prose_only is None else request.prose_only,
    )


def _project_here() -> tuple[Path, Project]:
    checkout = find_checkout(Path.cwd())
    project = checkout and project_at(str(checkout.top), remember=True)
    if not checkout or not project or not (project.root or project.origin):
        cause = "has no commit and no origin yet" if project else "is in no git repository"
        hint = "Run it in the repository whose sessions you want to share."
        raise ClyError(f"{os.getcwd()} {cause}.", hint=hint, code="share-needs-project")
    return checkout.top, project


def _refuse_unlike(share: Share, marker: Marker, url: str, *, is_known: bool) -> None:
    if not is_known and not set(marker.project) & set(share.project_marks()):
        message = f"{url} is the share of another project than {share.project}."
        hint = "Run it in a clone of that project, or choose an empty place. Nothing was changed."
        raise ClyError(message, hint=hint, code="share-other-project")
    if marker.recipients and not share.is_encrypted:
        hint = "Add --encrypt for a key of your own, or --key with the team's key file."
        raise ClyError(f"The share in {url} is encrypted.", hint=hint, code="share-encrypted")
    if share.is_encrypted and not marker.recipients:
        message, hint = f"The share in {url} is not encrypted.", "Encrypt to a new, empty place."
        raise ClyError(message, hint=hint, code="remote-not-encrypted")


def _own_names(share: Share) -> list[str]:
    """Return the names under which this machine has written there."""
    members = recall(share).members
    key = public_key(signing_secret(share)) if members else ""
    return [name for name, member in members.items() if member.key == key]


def _free_name(share: Share, request: Request, taken: set[str]) -> str:
    """Return this member's name. One that has written there keeps it, lest a part stay behind."""
    wanted = request.member and request.member.strip().lower()
    if wanted is not None and not re.search(MEMBER_NAME, wanted):
        hint = "Use up to 40 letters, digits, dots, - and _, and neither `me` nor `others`."
        raise UsageError(f"--as: {request.member!r} cannot be a member's name.", hint=hint)
    for own in _own_names(share):
        if wanted in (None, own):
            return own
        if recall(share).members[own].sessions:
            hint = "To change the name, first run `cly share remove`."
            raise UsageError(f"This machine shares sessions there as {own}.", hint=hint)
    if not wanted:
        names = (f"{share.member[:35]}-{n}" if n > 1 else share.member for n in count(1))
        return next(name for name in names if member_id(name) not in taken)
    if member_id(wanted) in taken and not request.take_over:
        hint = "Choose another name. If that machine was yours and is gone, add --take-over."
        message = f"Another machine has the name {wanted} there."
        raise ClyError(message, hint=hint, code="share-name-taken")
    return wanted


def _usual_name(top: Path) -> str:
    """Return the user's name in git, or else their login, as a member's name."""
    names = []
    with suppress(GitFailed):
        names.append(git(top, "config", "user.name").decode(errors="replace"))
    with suppress(OSError, KeyError):
        names.append(getpass.getuser())
    plain = (normalize("NFKD", name).encode("ascii", "ignore").decode().lower() for name in names)
    slugs = (re.sub("[^a-z0-9]+", "-", name)[:35].strip("-") for name in plain)
    return next((slug for slug in slugs if re.search(MEMBER_NAME, slug)), "member")
