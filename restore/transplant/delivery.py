"""Carry out one `cly restore`: fetch what was named, plan every session, then write them."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from cly.restore.transplant.destination import (
    bundle_directory,
    local_directory,
    own_directory,
    parse_mappings,
)
from cly.restore.transplant.payload import Payload, from_bundle, from_library
from cly.restore.transplant.registry import obstacle
from cly.restore.transplant.restoring import Outcome, RestoreOptions, plan_restore, restore_lock
from cly.store.bundles.errors import BundleNotFound
from cly.store.bundles.shelf import Shelf, is_ref
from cly.store.errors import ClyError, NothingSelected, SessionNotFound, UsageError
from cly.store.model import Entry
from cly.store.projects.clones import directory_here, remember_choice

if TYPE_CHECKING:
    from cly.store.library import Library


class RestoreRequest(NamedTuple):
    name: str
    store: str | None = None
    key: str | None = None
    at: str | None = None
    only: Sequence[str] = ()
    into: str | None = None
    mappings: Sequence[str] = ()
    new_id: bool = False
    dry_run: bool = False
    capture: Callable[["Library"], None] | None = None  # archives what is new


class Delivered(NamedTuple):
    ref: str | None
    outcomes: list[Outcome]
    failure: Exception | None


def deliver(request: RestoreRequest) -> Delivered:
    into = None if request.into is None else local_directory(request.into)
    if into and os.path.lexists(into) and not os.path.isdir(into):
        raise UsageError(f"--into: {into} is not a directory.")
    options = RestoreOptions(into, mappings=parse_mappings(request.mappings), new_id=request.new_id)
    with _fetched(request) as (ref, payloads), restore_lock():
        placements = [_placed(options, payload, payloads) for payload in payloads]
        plans = list(map(plan_restore, payloads, placements))
        for at, payload in enumerate(payloads) if not (into or options.mappings) else ():
            # The agent may still have its copy, for a worktree that is gone.
            planned = plans[at].outcome.directory
            if not os.path.isdir(planned) and (clone := directory_here(payload.session, None)):
                placements[at] = options._replace(directory=clone)
                plans[at] = plan_restore(payload, placements[at])
        outcomes: list[Outcome] = []
        errors: list[Exception] = []
        for payload, placed, plan in zip(payloads, placements, plans, strict=True):
            try:
                # An earlier session may have brought files that this one shares, as a fork does.
                if outcomes and plan.edit and not request.dry_run:
                    plan = plan_restore(payload, placed)
                outcomes.append(plan.carry_out(dry_run=request.dry_run))
            except (ClyError, OSError, sqlite3.Error) as error:
                outcomes.append(replace(plan.outcome, status="failed"))
                errors.append(error)
            if into and not (request.dry_run or payload.session.owner):
                remember_choice(payload.session, placed.directory or into)
    unused = [] if ref else _bundle_options(request)
    outcomes = [replace(each, warnings=[*each.warnings, *unused]) for each in outcomes]
    return Delivered(ref, outcomes, errors[0] if errors else _failure(outcomes))


def _bundle_options(request: RestoreRequest) -> list[str]:
    given = {"--store": request.store, "--key": request.key, "--only": request.only}
    effect = "applies to a bundle's ref; this session came from the library."
    return [f"{option} {effect}" for option, value in given.items() if value]


@contextmanager
def _fetched(request: RestoreRequest) -> Iterator[tuple[str | None, list[Payload]]]:
    """Fetch the sessions that a name means.

    A session's id is tried before the start of a ref, unless a store was named.
    """
    may_be_ref = request.at is None and (is_ref(request.name) or request.store is not None)
    is_surely_ref = is_ref(request.name, whole=True) or (request.store and is_ref(request.name))
    if is_ref(request.name, whole=True) and request.at is not None:
        raise UsageError("--at goes with a session's id; a bundle has one state only.")
    if not (may_be_ref and is_surely_ref):
        from cly.store.shares.libraries import Libraries

        with Libraries.open() as libraries:
            try:
                entry = libraries.find(request.name)
            except SessionNotFound:
                if not may_be_ref:
                    raise
            else:
                library = libraries.of(entry)
                yield None, [from_library(library, _wanted_state(library, entry, request))]
                return
    with Shelf.open(request.store, key=request.key) as shelf:
        try:
            ref = shelf.resolve(request.name)
        except BundleNotFound as error:
            error.hint += " `cly list --all` shows the library's sessions."
            raise
        with shelf.fetch(ref) as bundle:
            yield ref, _chosen(from_bundle(bundle), request.only)


def _wanted_state(library: "Library", entry: Entry, request: RestoreRequest) -> Entry:
    """Return the state of the session to restore.

    A second copy gets the turns since the last capture too, unless they went another way.
    """
    from cly.store.tree.history import entry_at

    if request.at is not None:
        return entry_at(library, entry, request.at)
    is_copy = request.new_id or request.into or request.mappings
    if request.dry_run or not request.capture or not is_copy or entry.session.owner:
        return entry
    request.capture(library)
    archived = {message.id for message in library.messages(entry)}
    latest = library.find(entry.name)
    return latest if archived <= {message.id for message in library.messages(latest)} else entry


def _chosen(payloads: list[Payload], only: Sequence[str]) -> list[Payload]:
    def is_named(payload: Payload, name: str) -> bool:
        session = payload.session
        return name == session.agent or any(
            f"{prefix}{session.session_id}".startswith(name) for prefix in ("", f"{session.agent}:")
        )

    for name in only:
        if not any(is_named(payload, name) for payload in payloads):
            hint = "--dry-run without --only lists them."
            raise SessionNotFound(f"The bundle has no session {name!r}.", hint=hint)
    chosen = [c for c in payloads if not only or any(is_named(c, name) for name in only)]
    for payload in chosen:
        if cause := obstacle(payload.session):
            raise payload.unfit(f"it has a session that cannot be restored, because {cause}")
    return chosen


def _placed(
    options: RestoreOptions, payload: Payload, payloads: Sequence[Payload]
) -> RestoreOptions:
    if not payload.is_bundled:
        return options
    if payload.session.owner:  # A teammate's session only ever becomes a copy of one's own.
        place = options.directory or own_directory(payload.session) or local_directory(".")
        return options._replace(directory=place, new_id=True)
    place = bundle_directory(
        payload.session, [each.session for each in payloads], options.directory
    )
    return options._replace(directory=options.directory and place, fallback=place)


def _failure(outcomes: Sequence[Outcome]) -> ClyError | None:
    for outcome in outcomes:
        name = f"{outcome.agent}:{outcome.session_id}"
        if outcome.local_copy == "open":
            hint = "Close it there and run the command again, or add --new-id."
            return ClyError(f"{name} is open in a running agent.", hint=hint, code="session-open")
        if outcome.local_copy == "diverged":
            message = (
                f"{name} and the local {outcome.path} each have messages that the other lacks."
            )
            hint = "Add --new-id to restore it as a new session beside that one."
            return ClyError(message, hint=hint, code="session-diverged")
    if all(outcome.status == "skipped" for outcome in outcomes):
        hint = "Add --new-id for a second copy, such as one in another directory."
        message = "Nothing was restored: the agent already has all of it."
        return NothingSelected(message, hint=hint, code="nothing-restored")
    return None
