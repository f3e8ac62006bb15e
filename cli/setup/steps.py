"""Take the steps of `setup`. Each changes only what is missing; one that fails stops no other."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from typing import Literal

from msgspec import Struct

from cly.cli.app import explain
from cly.cli.capturing import incomplete, recorded_capture
from cly.cli.interaction import progress_bar
from cly.cli.setup.backup import add_backup, plan_backup
from cly.cli.setup.choices import Choices, titles
from cly.cli.text import count, short_path
from cly.ingest.agents.catalog import can
from cly.ingest.background import collector, service
from cly.ingest.background.settings import current_settings, saved_settings
from cly.ingest.capture import Request
from cly.ingest.pipeline.scrubbing import RuleScrubber
from cly.restore.brief.consent import is_briefed
from cly.restore.hooks import mcp
from cly.restore.hooks.agent_settings import settings_of
from cly.restore.hooks.briefing import install_brief
from cly.restore.hooks.hook_files import hook_files_in_use
from cly.restore.hooks.installation import SettingsEdit, carry_out, plan_install
from cly.restore.recovery.survey import survey
from cly.store.errors import ClyError
from cly.store.library import Library
from cly.store.outcomes import record_outcome
from cly.store.shares.settings import configured_shares
from cly.store.sync import run
from cly.store.sync.configure import choose_remotes
from cly.store.sync.exchange import Options

Status = Literal["done", "planned", "unchanged", "skipped", "warning", "failed"]
_Result = tuple[Status, str] | ClyError


class Step(Struct, frozen=True):
    step: str
    status: Status
    message: str
    code: str | None = None
    hint: str = ""


class Setup:
    def __init__(self, choices: Choices, *, dry_run: bool) -> None:
        self._choices, self._dry_run = choices, dry_run

    def steps(self) -> Iterator[Step]:
        """Take the steps. The service is last, so that its first round finds the rest in place."""
        steps: dict[str, Callable[[], Iterator[_Result]]] = {
            "capture": self._capture,
            "hooks": self._hooks,
            "mcp": self._mcp,
            "brief": self._brief,
            "backup": self._backup,
            "sync": self._sync,
            "login": self._login,
            "collector": self._collector,
        }
        for name, step in steps.items():
            for result in _guarded(step):
                if isinstance(result, ClyError):
                    yield Step(name, "failed", result.message, result.code, result.hint)
                else:
                    yield Step(name, *result)

    def _did(self, past: str, verb: str, what: str) -> _Result:
        return (
            ("planned", f"Would {verb} {what}.") if self._dry_run else ("done", f"{past} {what}.")
        )

    def _capture(self) -> Iterator[_Result]:
        with Library.open() as library, progress_bar("Capturing") as progress:
            report = recorded_capture(library, Request(dry_run=self._dry_run), progress)
        if report.sessions:
            agents = titles(sorted({each.agent for each in report.sessions}))
            what = f"{count(len(report.sessions), 'session')} of {agents}"
            yield self._did("Archived", "archive", f"{what} in {short_path(str(library.root))}")
        else:
            yield "unchanged", "No agent has anything new."
        yield from filter(None, [incomplete(report)])

    def _hooks(self) -> Iterator[_Result]:
        files = [file for file in hook_files_in_use() if file.agent in self._choices.agents]
        if not files:
            yield "skipped", "No agent that has hooks was found. Run setup again once you have one."
        for planned in plan_install(files):
            change = planned if self._dry_run else carry_out(planned)
            yield self._edit(change, "the hooks for crash recovery")
            advice = settings_of(change.file.agent).trust_advice
            if advice and change.action in ("added", "updated"):
                yield "warning", advice
        if files and not self._dry_run:
            survey(record=True)  # Sessions that are running now began without the hooks.

    def _mcp(self) -> Iterator[_Result]:
        for agent in self._choices.agents if self._choices.mcp else ():
            if can(agent, "mcp"):
                yield self._edit(mcp.register(agent, dry_run=self._dry_run), "the MCP server")

    def _edit(self, change: SettingsEdit, what: str) -> _Result:
        path = short_path(change.file.path)
        if change.action == "unchanged":
            return "unchanged", f"{path} has {what}."
        return change.problem or self._did("Added", "add", f"{what} to {path}")

    def _brief(self) -> Iterator[_Result]:
        able = [agent for agent in self._choices.agents if can(agent, "hooks")]
        if self._choices.brief and (agents := [each for each in able if not is_briefed(each)]):
            changes = install_brief(agents, dry_run=self._dry_run)  # The hooks told of refusals.
            if given := sorted({each.file.agent for each in changes if not each.problem}):
                yield self._did("Switched on", "switch on", f"the brief for {titles(given)}")

    def _backup(self) -> Iterator[_Result]:
        choices = self._choices
        if choices.backup and (plan := plan_backup(choices.backup, choices.key)):
            if not self._dry_run:
                add_backup(plan)
            found = "which holds a history" if plan.has_history else "which is new"
            what = f"the encrypted backup {short_path(plan.remote.url)}, {found}"
            yield self._did("Added", "add", what)
        elif not choose_remotes(None, required=False):
            yield "skipped", "There is no backup. Add one: cly setup --backup FOLDER-OR-URL"
        for name in choices.unconfirmed:
            yield ClyError(
                f"The remote {name} has never had your library, so automatic syncs stay off.",
                hint=f"Run `cly sync {name}` if it is a backup, or `cly remote remove {name}`.",
                code="confirmation-required",
            )

    def _sync(self) -> Iterator[_Result]:
        remotes = choose_remotes(None, required=False)
        remotes = {k: v for k, v in remotes.items() if k not in self._choices.unconfirmed}
        if self._dry_run and remotes:
            yield self._did("Synced", "sync", f"with {', '.join(remotes)}")
        if self._dry_run or not remotes:
            return
        with Library.open() as library, progress_bar("Syncing") as progress:
            reports = run.sync(
                library, remotes, Options(scrubber=RuleScrubber(), progress=progress)
            )
        if not any(report.problems for report in reports):
            record_outcome("sync", None)
        for each in reports:
            if each.merged_devices or each.sent_bytes:
                moved = f"received {count(each.pulled, 'session')} and sent {each.pushed:,}"
                yield "done", f"Synced with {each.remote}: {moved}."
            elif not each.problems:
                yield "unchanged", f"{each.remote} is up to date."
            yield from (("warning", f"{w.error} {w.hint}".strip()) for w in each.warnings)
            yield from (ClyError(p.error, hint=p.hint, code=p.code) for p in each.problems)

    def _service_options(self) -> dict[str, object]:
        choices = self._choices
        has_backup = choose_remotes(None, required=False) or (self._dry_run and choices.backup)
        has_work = has_backup or configured_shares()  # A sync also updates the shares.
        wants_sync = has_work and not choices.unconfirmed and not saved_settings().sync
        return dict(collector.checked_options(None, (), sync=True if wants_sync else None))

    def _login(self) -> Iterator[_Result]:
        before = service.login_status("collect")
        best = service.set_at_login({"collect": True}, dry_run=True)
        if before == best and not service.missing_program():
            yield "unchanged", "The collector starts at login."
        else:
            if not self._dry_run:
                collector.enable_at_login({})
            yield self._did("Wrote", "write", f"{short_path(best.path)}, which a login runs")
        has_desktop = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        if best.service == "xdg-autostart" and not has_desktop:
            advice = "Add `@reboot cly document start` to your crontab, with cly's full path."
            yield "warning", f"No login service answers, and only a desktop runs that. {advice}"

    def _collector(self) -> Iterator[_Result]:
        options, settings = self._service_options(), current_settings()
        is_running = collector.collector_status().running
        if is_running and not options:
            yield "unchanged", "The collector is running."
            return
        if not self._dry_run:
            kept = {"interval": settings.interval, "agents": settings.agents} if is_running else {}
            collector.start(kept | options)
        does = "captures and syncs" if options or settings.sync else "captures"
        what = f"the collector, which {does} every {settings.interval:g} seconds"
        yield self._did("Started", "start", what)


def _guarded(step: Callable[[], Iterator[_Result]]) -> Iterator[_Result]:
    try:
        yield from step()
    except (ClyError, OSError, sqlite3.OperationalError) as error:
        yield explain(error)
