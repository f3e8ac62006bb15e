"""List the refs of a repository on a git host, fetch one, and move one without a lock."""

import random
import re
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from cly.store.config.locations import state_home
from cly.store.errors import ClyError
from cly.store.remotes.address import Address
from cly.store.remotes.errors import StoreDenied, StoreUnreachable
from cly.store.remotes.git.exposure import is_public
from cly.store.remotes.git.failures import HostKeyUnknown, explain
from cly.store.remotes.git.program import Done, Git, create_repository
from cly.store.remotes.settings import Remote
from cly.store.system.files import make_private_folder

MAIN = "refs/heads/main"  # a library's own history
FILES = "refs/heads/cly-files"  # the files of a `Storage`
LIBRARY_MARK = "cly.json"  # at the top of every commit of a library
# GitHub takes 2 GB in one push, and GitLab 5 GB.
STEP_BYTES = 512 << 20

_ANSWER_SECONDS = 12
_STALL_SECONDS = 300  # A host checks a large push in silence.
_RACES = 12
_LOST_RACE = re.compile(r"\(stale info\)|cannot lock ref|incorrect old value")
_WRITTEN = re.compile(r"Writing objects: 100% \S+, ([\d.]+) (bytes|KiB|MiB|GiB).*done")
_UNITS = {"bytes": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}


class Host:
    """This is a git repository on its host. Each call makes one connection and may be repeated."""

    def __init__(self, remote: Remote) -> None:
        address = Address(remote.url)
        self.url, self._target = str(address), address.git_url
        self.folder = Path(address.folder) if address.folder else None
        self.sent_bytes = 0
        self._scrub = address.scrub
        self._is_cleared = remote.allow_public or bool(self.folder)
        self._has_answered = self._may_prompt = False

    def refs(self) -> dict[str, str]:
        """Return the commit of each ref, and of HEAD if that names a branch which exists."""
        patience = _ANSWER_SECONDS * (5 if self._has_answered else 1)
        listing = self._succeed(Git(None), "ls-remote", "--", self._target, patience=patience)
        return {ref: oid for oid, ref in re.findall(r"^(\w+)\t(\S+)$", listing, re.MULTILINE)}

    def fetch(self, git: Git, ref: str, *options: str, most_seconds: float | None = None) -> str:
        """Fetch a ref into that repository's own `main`, and return its commit."""
        words = ["fetch", "--progress", "--no-tags", "--no-recurse-submodules", *options]
        self._succeed(git, *words, "--", self._target, f"+{ref}:{MAIN}", most_seconds=most_seconds)
        return git.output("rev-parse", MAIN).strip()

    def top_names(self, ref: str, most_seconds: float | None = None) -> set[str]:
        """Return the names at the top of a branch. A host that cannot filter sends every file."""
        listing = ("ls-tree", "-z", "--name-only")
        if self.folder and (done := Git(self.folder).run(*listing, ref)).status == 0:
            return set(done.out.split("\0")) - {""}
        make_private_folder(transfers := Path(state_home(), "transfers"))
        with TemporaryDirectory(dir=transfers) as scratch:
            create_repository(Path(scratch))
            git = Git(Path(scratch))
            tip = self.fetch(git, ref, "--depth=1", "--filter=blob:none", most_seconds=most_seconds)
            return set(git.output(*listing, tip).split("\0")) - {""}

    def move(self, git: Git, ref: str, old: str | None, new: str) -> bool:
        """Push a branch, but only while the host has it at `old`. Tell whether it had."""
        done = self._push(git, [f"{new}:{ref}"], f"--force-with-lease={ref}:{old or ''}")
        if done.status:
            # Each host has its own words for a race, so look.
            if _LOST_RACE.search(done.out + done.err) or self.refs().get(ref) != old:
                return False
            raise self._failure(done)
        if self.folder and not old:
            self._make_default(Git(self.folder), ref)
        return True

    def set_refs(self, git: Git, refs: dict[str, str]) -> None:
        """Push refs that no other device moves. An empty commit deletes one."""
        done = self._push(git, [f"{commit}:{ref}" for ref, commit in refs.items()], "--force")
        if done.status:
            raise self._failure(done)

    def races(self) -> Iterator[None]:
        """Yield once for each try at moving a branch, with growing pauses, and then give up."""
        for number in range(_RACES):
            time.sleep(random.uniform(0, 0.1 * max(0, number - 1)))
            yield
        message = f"{self.url} kept changing, or its branch is locked."
        raise ClyError(message, hint="Run the command again.", code="remote-incomplete")

    def refuse_if_public(self) -> None:
        """Raise if strangers could read what is pushed. Call it before anything unencrypted."""
        try:
            if not self._is_cleared and is_public(self._target):
                raise ClyError(
                    f"Anyone can read {self.url} over HTTP, so nothing unencrypted is sent to it.",
                    hint="Make the repository private, or encrypt. "
                    "To publish all the same: cly remote add NAME URL --allow-public",
                    code="remote-public",
                )
        except TimeoutError as error:
            raise self._silence(error) from None
        self._is_cleared = True

    def foreign(self, names: Iterable[str]) -> ClyError:
        """Return the error for a repository in which these branches or files are not cly's."""
        example = min(names, default="an empty commit").removeprefix("refs/heads/")
        return ClyError(
            f"{self.url} holds something other than a cly remote, such as {example!r}.",
            hint="Choose an empty repository, without even a README. Nothing was changed.",
            code="remote-foreign",
        )

    def _push(self, git: Git, refspecs: list[str], *options: str) -> Done:
        words = ["push", "--porcelain", "--progress", "--no-verify", "--no-recurse-submodules"]
        done = self._run(git, *words, *options, "--", self._target, *refspecs)
        if not done.status and (written := _WRITTEN.search(done.err)):
            self.sent_bytes += round(float(written[1]) * _UNITS[written[2]])
        return done

    def _make_default(self, git: Git, ref: str) -> None:
        """Let a clone check the branch out. Hosts do that for the first branch; git does not."""
        if ref == MAIN or git.run("rev-parse", "--verify", "HEAD").status:
            git.run("symbolic-ref", "HEAD", ref)

    def _succeed(
        self,
        git: Git,
        *words: str,
        patience: float = _STALL_SECONDS,
        most_seconds: float | None = None,
    ) -> str:
        done = self._run(git, *words, patience=patience, most_seconds=most_seconds)
        if done.status:
            raise self._failure(done)
        return done.out

    def _run(
        self,
        git: Git,
        *words: str,
        patience: float = _STALL_SECONDS,
        most_seconds: float | None = None,
    ) -> Done:
        """Run git without prompts. If that is denied and the user is there, let git ask."""
        if not self._may_prompt:
            try:
                done = git.run(*words, patience=patience, most_seconds=most_seconds)
            except TimeoutError as error:
                raise self._silence(error) from None
            self._has_answered |= not done.status
            is_denied = done.status and type(self._failure(done)) in (StoreDenied, HostKeyUnknown)
            if not (is_denied and _is_attended()):
                return done
            self._may_prompt = True
        return git.run(*words, may_prompt=True)

    def _failure(self, done: Done) -> ClyError:
        return explain(self.url, self._scrub(f"{done.err}\n{done.out}"))

    def _silence(self, error: TimeoutError) -> ClyError:
        hint = "Check the address and the network, then run the command again."
        return StoreUnreachable(f"{self.url} cannot be reached: {error}.", hint=hint)


def branches_in(refs: Iterable[str]) -> set[str]:
    return {ref for ref in refs if ref.startswith(("refs/heads/", "refs/tags/"))}


def _is_attended() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))
