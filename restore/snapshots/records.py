"""Describe what a snapshot says about each running agent."""

import os
from collections.abc import Callable, Sequence

import msgspec

from cly.restore.agents.client import Place
from cly.restore.agents.flags import PORTABLE, Option, flag_names, flag_words
from cly.restore.agents.registry import client_for
from cly.restore.runs.inventory import Active
from cly.store.config.locations import home
from cly.store.system.unicode_paths import nfc
from cly.store.tree.snapshots import ResumeOptions, SavedRun

_LONGEST_VALUE = 4096


def records_of(active: Sequence[Active]) -> list[SavedRun]:
    if not active:
        return []
    from cly.ingest.redaction import Redactor

    redact = Redactor.configured().text
    return [_record(one, redact) for one in active]


def without_secrets(record: SavedRun, redact: Callable[[str], str]) -> SavedRun:
    """Leave out each flag whose value may not be committed, and name it in `omitted_flags`."""
    options = record.resume_options
    if options:
        used = client_for(record.kind).parse(options.args).options
        kept = [option for option in used if _may_be_committed(option, redact)]
        left = flag_names(option for option in used if option not in kept)
        omitted = tuple(dict.fromkeys(map(redact, (*options.omitted_flags, *left))))
        options = ResumeOptions(tuple(flag_words(kept)), omitted, options.permissions)
    return msgspec.structs.replace(
        record,
        directory=redact(record.directory),
        home_relative=record.home_relative and redact(record.home_relative),
        resume_options=options,
    )


def _record(active: Active, redact: Callable[[str], str]) -> SavedRun:
    run = active.run
    client, place = client_for(run.agent), Place(run.directory, run.store)
    launched = options = client.parse(run.flags).options
    if active.history:
        options = client.current_options(launched, active.history, run.started, place)
    is_known = run.flags_known or options != launched
    record = SavedRun(
        run_id=run.run_id,
        profile=run.profile,
        kind=run.agent,
        directory=run.directory,
        home_relative=_below_home(run.directory),
        bypass=bool(client.bypasses(options, place)),
        session_id=run.session_id,
        native_root=run.store or None,
        fresh=active.fresh,
        process=run.process,
        resume_options=ResumeOptions(
            tuple(flag_words(option for option in options if option.role in PORTABLE)),
            (*run.dropped, *flag_names(o for o in options if o.role not in PORTABLE)),
            "known" if is_known else "unknown",
        ),
    )
    return without_secrets(record, redact)


def is_plain_value(value: str) -> bool:
    return len(value) <= _LONGEST_VALUE and "\0" not in value and not value.startswith("-")


def _may_be_committed(option: Option, redact: Callable[[str], str]) -> bool:
    is_clean = all(is_plain_value(value) and redact(value) == value for value in option.values)
    return option.role in PORTABLE and is_clean


def _below_home(directory: str) -> str | None:
    for top in (home(), os.path.realpath(home())):
        if nfc(os.path.join(directory, "")).startswith(nfc(os.path.join(top, ""))):
            return os.path.relpath(nfc(directory), nfc(top)).replace(os.sep, "/")
    return None
