"""Measure `cly list --commit` on a public project whose commits name the sessions behind them.

The data is a clone of github.com/entireio/cli (MIT licence) with its branch
entire/checkpoints/v1, which holds the transcripts. A commit's Entire-Checkpoint trailer gives the
right answer. Only this benchmark reads the trailer.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import chdir
from datetime import UTC, datetime
from pathlib import Path

from tests.rig.devices import Device

TRANSCRIPTS = "entire/checkpoints/v1"
FIRST_OF_ALL, FIRST_OF_ANSWERED = 72, 95


def git(repository, *arguments):
    return subprocess.run(["git", "-C", repository, *arguments], capture_output=True).stdout


def lay_out_transcripts(repository, home):
    """Write each session's longest Claude Code log, and return each checkpoint's sessions."""
    branches = git(repository, "for-each-ref", "--format=%(refname)", f"refs/**/{TRANSCRIPTS}")
    if not branches:
        raise SystemExit(f"{repository} has no branch {TRANSCRIPTS}.")
    files = git(repository, "ls-tree", "-r", branches.split()[0]).decode().splitlines()
    # A partial clone lacks some logs, and their checkpoints do not count.
    objects = git(repository, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
    present = set(objects.decode().split())
    blobs = {row.split("\t")[1]: row.split()[2] for row in files if row.split()[2] in present}
    sessions, logs = defaultdict(set), defaultdict(set)
    for name, blob in blobs.items():
        about = blobs.get(name.removesuffix("full.jsonl") + "metadata.json")
        if name.endswith("/full.jsonl") and about:
            session = json.loads(git(repository, "cat-file", "blob", about))["session_id"][-36:]
            sessions["".join(name.split("/")[:2])].add(session)
            logs[session].add(blob)
    for session, versions in logs.items():
        texts = (git(repository, "cat-file", "blob", blob) for blob in sorted(versions))
        claude = (text for text in texts if b'"parentUuid"' in text and b'"sessionId"' in text)
        if "/" not in session and (longest := max(claude, key=len, default=None)):
            home.write(f".claude/projects/-work-cli/{session}.jsonl", longest)
    return sessions


def recorded_sessions(repository, sessions, captured, since, before):
    """Return the captured sessions that each commit names, by its id."""
    form = "--format=%H %ct %(trailers:key=Entire-Checkpoint,valueonly,separator=%x20)"
    found = {}
    for line in git(repository, "log", "--no-merges", form, "HEAD").decode().splitlines():
        sha, seconds, *checkpoints = line.split()
        if since <= f"{datetime.fromtimestamp(int(seconds), UTC):%Y-%m-%d}" < before:
            found[sha] = {name for each in checkpoints for name in sessions[each]} & captured
    return {sha: names for sha, names in found.items() if names}


def main():
    parser = argparse.ArgumentParser("python -m tests.bench.real_commits", description=__doc__)
    parser.add_argument("repository", type=Path, help="the clone")
    parser.add_argument("--since", default="", help="the first day of the commits, in UTC")
    parser.add_argument("--before", default="2026-01-28", help="the day after the last")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="cly-bench-") as scratch:
        home, source = Device(Path(scratch, "home")), options.repository.resolve()
        sessions = lay_out_transcripts(source, home)
        home.cly("document", status=None)
        captured = {each["session_id"] for each in home.sessions()}
        recorded = recorded_sessions(source, sessions, captured, options.since, options.before)
        git(scratch, "clone", "--shared", "--no-checkout", source, "cli")
        with chdir(Path(scratch, "cli")):
            firsts = {
                sha: home.do("list", "--commit", sha, "--no-refresh")["sessions"][:1]
                for sha in recorded
            }
    answered = {sha: first[0]["session_id"] for sha, first in firsts.items() if first}
    right = sum(session in recorded[sha] for sha, session in answered.items())
    print(f"{len(captured)} sessions, {len(recorded)} commits, {len(answered)} answered")
    missed = False
    for among, count, target in (
        ("all commits", len(recorded), FIRST_OF_ALL),
        ("those answered", len(answered), FIRST_OF_ANSWERED),
    ):
        percent = 100 * right / max(1, count)
        print(f"The first session is right for {right} of {among}: {percent:.1f}% (≥ {target}%)")
        missed |= percent < target
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
