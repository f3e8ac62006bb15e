"""Sync with one remote: look, pull, push, look again, and only then delete."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct

from cly.store.config.device import device_id, renew_device_id
from cly.store.erasure.states import Scrubber
from cly.store.errors import ClyError
from cly.store.git.objects import EMPTY_TREE
from cly.store.library import Library
from cly.store.remotes.errors import StoreDenied, StoreUnreachable
from cly.store.sync.memory import judge, new_nonce, recall, remember
from cly.store.sync.merged_heads import MergedHeads
from cly.store.sync.older_devices import warn_of_older_devices
from cly.store.sync.plan import Planner, PushPlan, Tidying, is_small
from cly.store.sync.pull import Pull
from cly.store.sync.records import FORMAT, Head, PackFacts, PackIndex
from cly.store.sync.remote_files import RemoteFiles, Survey
from cly.store.sync.report import Problem, SyncReport
from cly.store.sync.upload import upload, upload_size
from cly.store.system.progress import Progress, no_progress
from cly.store.system.times import now
from cly.store.tree.differences import changed_folders
from cly.store.tree.folders import key_of

_ROUNDS = 4
_LONGEST_UPLOAD_SECONDS = 24 * 3600


class Options(Struct, frozen=True, kw_only=True):
    scrubber: Scrubber
    only: Literal["push", "pull"] | None = None
    dry_run: bool = False
    tidying: Tidying = Tidying.ROUTINE
    upgrade: bool = False  # raise a file remote to the newest format
    progress: Progress = no_progress


class Exchange:
    """This is one sync with a file remote. The caller holds the sync lock."""

    def __init__(
        self, library: Library, remote_files: RemoteFiles, options: Options, report: SyncReport
    ) -> None:
        self._library, self._files, self._options, self._report = (
            library,
            remote_files,
            options,
            report,
        )
        self._memory = recall(remote_files.storage.remote)
        self._tidying = options.tidying
        self._doomed: set[str] = set()  # packs to delete once our head is known to be whole
        self._is_rolled_back = False
        self.offered = ""  # the library's commit at the last push; a capture may have followed

    def run(self) -> None:
        self._refuse_unmounted()
        survey = self._survey()
        self._notice(survey)
        if self._options.dry_run:
            self._foresee(survey)
            return
        for _ in range(_ROUNDS):
            failures = self._pull(survey)
            plan = self._push(survey)
            if not (failures or plan.is_needed or plan.delete or self._doomed):
                break
            earlier, survey = survey, self._survey()
            if not self._is_overtaken(earlier, survey, plan, bool(failures)):
                self._delete(plan, survey)
                break
        else:
            message = f"{self._files.url} kept changing, or does not keep what is sent to it."
            failures = failures or [ClyError(message, hint="Sync again.", code="remote-incomplete")]
        self._finish(survey, failures)

    def _survey(self) -> Survey:
        """Look at the remote. One that was emptied is filled again in the format that it had."""
        survey, memory = self._files.survey(), self._memory
        known = survey.format or (memory.format if memory.sequence else FORMAT)
        survey.format = FORMAT if self._options.upgrade else known
        return survey

    def _pull(self, survey: Survey) -> list[ClyError]:
        if self._options.only == "push":
            return []
        pull = Pull(self._library, self._files, survey, self._report)
        return pull.run(self._options.scrubber, self._options.progress)

    def _push(self, survey: Survey) -> PushPlan:
        merged_heads = MergedHeads(self._library)
        if self._options.only == "pull" or not merged_heads.commit:
            return PushPlan()
        self.offered, plan = merged_heads.commit, self._plan(merged_heads, survey)
        self._doomed = (self._doomed | plan.delete) - plan.keep.keys()
        if plan.purges:
            self._tidying = max(self._tidying, Tidying.ERASURE)
        if survey.mark < survey.format:
            self._files.put_mark(survey.format)
        plan.is_needed |= self._is_rolled_back  # Even at the same commit, or the warning stays.
        if not plan.is_needed:
            return plan
        device, recipients = device_id(), self._files.recipients
        facts = PackFacts(
            format=survey.format,
            salt="",
            size=0,
            device=device,
            commit=merged_heads.commit,
            epoch=merged_heads.epoch,
            tight=False,
            rank=plan.rank,
            recipients=recipients,
        )
        sent = upload(self._library, self._files, plan, facts, self._options.progress)
        self._publish(facts, sent, plan, survey)
        self._report.sent_bytes += sum(index.facts.size for index in sent.values())
        self._report.pushed = max(self._report.pushed, self._sessions_in(plan, merged_heads))
        self._tidying = min(self._tidying, Tidying.ERASURE)
        return plan

    def _plan(self, merged_heads: MergedHeads, survey: Survey) -> PushPlan:
        unmerged = merged_heads.unmerged(survey.heads.values())
        if self._options.only == "push" and any(
            not merged_heads.has_epoch(h.epoch) for h in unmerged
        ):
            message = "Another device has erased something that a push could send again."
            raise ClyError(message, hint="Run `cly sync` without --push.", code="pull-needed")
        own = survey.heads.get(self._files.head_key(device_id()))
        if own in unmerged and not self._options.dry_run:
            renew_device_id()  # Writing over that head would lose what only it has.
        return Planner(self._library, merged_heads, self._files, survey, device_id()).plan(
            self._tidying
        )

    def _publish(
        self, facts: PackFacts, sent: dict[str, PackIndex], plan: PushPlan, survey: Survey
    ) -> None:
        memory, own = self._memory, survey.heads.get(self._files.head_key(facts.device))
        if memory.device != facts.device:
            memory.device, memory.sequence = facts.device, 0
        expanded = {name: index.expanded for name, index in sent.items()}
        head = Head(
            format=facts.format,
            device=facts.device,
            sequence=max(memory.sequence, own.sequence if own else 0) + 1,
            nonce=new_nonce(),
            commit=facts.commit,
            epoch=facts.epoch,
            packs=plan.keep | {name: index.facts.size for name, index in sent.items()},
            small=plan.small | {name: size for name, size in expanded.items() if is_small(size)},
            includes=plan.includes,
            recipients=facts.recipients,
        )
        memory.nonces.append(head.nonce)
        remember(self._files.storage.remote, memory)
        self._files.put_head(head)
        memory.sequence, self._is_rolled_back = head.sequence, False
        memory.format = head.format
        memory.drive = _drive_of(self._files.url) if self._files.storage.is_folder else ""
        remember(self._files.storage.remote, memory)

    def _is_overtaken(self, earlier: Survey, later: Survey, plan: PushPlan, failed: bool) -> bool:
        """Tell whether another device did something meanwhile that calls for another round."""
        own = later.heads.get(self._files.head_key(device_id()))
        if plan.is_needed and not (own and own.nonce == self._memory.nonces[-1]):
            self._notice(later)
            return True
        if plan.is_needed and own and not later.is_whole(own):
            return True
        news = [h for h in later.heads.values() if h is not own and h not in earlier.heads.values()]
        if self._options.only == "push":
            return False
        if failed and (news or (later.packs != earlier.packs and not plan.is_needed)):
            return True
        return any(own and head.epoch != own.epoch for head in news)

    def _delete(self, plan: PushPlan, survey: Survey) -> None:
        own = survey.heads.get(self._files.head_key(device_id()))
        if not (plan.keep or plan.is_needed) or not (own and survey.is_whole(own)):
            return
        doomed = sorted(self._doomed - own.packs.keys())
        try:
            for name in self._files.delete_packs(doomed):
                survey.packs.pop(name, None)
                self._report.deleted_packs += 1
        except StoreDenied:
            if self._tidying or self._options.tidying:
                raise  # Routine tidying can do without the right to delete.

    def _finish(self, survey: Survey, failures: list[ClyError]) -> None:
        epoch = MergedHeads(self._library).epoch
        self._sweep(survey, after_erasure=epoch != self._memory.epoch)
        self._report.problems += map(Problem.of, [*survey.unreadable.values(), *failures])
        others = (head for head in survey.heads.values() if head.device != device_id())
        warn_of_older_devices(self._library, others, self._report)
        self._files.forget_indexes_but([*survey.packs, *survey.halves])
        if not self._report.problems:
            self._memory.synced, self._memory.epoch = now(), epoch
            remember(self._files.storage.remote, self._memory)

    def _sweep(self, survey: Survey, *, after_erasure: bool) -> None:
        """Delete the temporary files of uploads that have died, or may hold erased text."""
        moment, seen = time.time(), self._memory.drafts
        self._memory.drafts = {key: seen.get(key, moment) for key in survey.drafts}
        if self._tidying or self._options.tidying:
            for key, since in self._memory.drafts.items():
                if after_erasure or moment - since > _LONGEST_UPLOAD_SECONDS:
                    with suppress(StoreDenied):
                        self._files.storage.delete(key)

    def _foresee(self, survey: Survey) -> None:
        merged_heads = MergedHeads(self._library)
        if self._options.only != "push":
            Pull(self._library, self._files, survey, self._report).foresee()
        if self._options.only != "pull" and merged_heads.commit:
            plan = self._plan(merged_heads, survey)
            self._report.sent_bytes = upload_size(self._library, plan, survey.format)
            self._report.pushed = self._sessions_in(plan, merged_heads)
            self._report.deleted_packs = len(plan.delete)
        if any(
            not merged_heads.has_epoch(h.epoch)
            for h in merged_heads.unmerged(survey.heads.values())
        ):
            self._report.warn("erasure-coming", "Another device has erased or redacted something.")
        self._report.problems += map(Problem.of, survey.unreadable.values())

    def _sessions_in(self, plan: PushPlan, merged_heads: MergedHeads) -> int:
        before = self._library.tree(plan.base) if plan.base else EMPTY_TREE
        changed = changed_folders(
            self._library.objects, before, self._library.tree(merged_heads.commit)
        )
        return len({key_of(folder) for folder, tree in changed.items() if tree in plan.send})

    def _notice(self, survey: Survey) -> None:
        device, url = device_id(), self._files.url
        key = self._files.head_key(device)
        verdict = judge(self._memory, device, survey.heads.get(key))
        if verdict == "older" and key not in survey.unreadable:
            self._is_rolled_back = True
            is_host = self._files.storage.is_git and bool(survey.heads)
            self._report.rolled_back(is_error=is_host and not self._options.tidying)
        elif verdict == "cloned":
            message = "Another machine syncs with a copy of this one's state folder."
            self._report.warn("device-cloned", message, "This machine takes a new device id.")
            if not self._options.dry_run:
                renew_device_id()
        for recipient in sorted(survey.recipients().difference(self._files.recipients)):
            self._report.warn(
                "recipient-missing",
                f"Another device also encrypts to {recipient}, and this one does not.",
                f"If you trust it: cly remote add {self._report.remote} {url} --recipient KEY",
            )

    def _refuse_unmounted(self) -> None:
        """Refuse a folder whose drive is gone, or the library would be copied to the disk below."""
        folder, drive = Path(self._files.url), self._memory.drive
        if not (self._files.storage.is_folder and self._memory.sequence):
            return
        is_unmounted = bool(drive) and not os.path.ismount(drive)
        if os.path.isdir(folder):
            is_gone = is_unmounted and os.path.realpath(folder) == drive and not os.listdir(folder)
        else:
            is_gone = is_unmounted or not os.path.isdir(folder.parent)
        if is_gone:
            hint = "Mount the drive. To start the remote anew, create the folder and add it again."
            raise StoreUnreachable(f"The drive or folder that held {folder} is gone.", hint=hint)


def _drive_of(folder: str) -> str:
    path = Path(os.path.realpath(folder))
    return next((str(each) for each in [path, *path.parents] if os.path.ismount(each)), "")
