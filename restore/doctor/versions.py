"""Compare each installed agent's version with the release whose flags cly knows."""

import os
import re
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from cly.restore.agents.client import Client
from cly.restore.agents.profiles import all_profiles
from cly.restore.doctor.finding import Finding
from cly.restore.launch.launcher import find_executable
from cly.store.errors import ClyError

_PATIENCE_SECONDS = 60


def versions() -> Iterator[Finding]:
    installed: dict[str, Client] = {}
    for profile in all_profiles():
        with suppress(ClyError):
            env = profile.environment(os.environ)
            if profile.client.checked_version:
                installed[find_executable(profile.expand(profile.bin, env), env)] = profile.client
    with ThreadPoolExecutor(4) as pool:
        yield from pool.map(_compare, installed.values(), installed)


def _compare(client: Client, executable: str) -> Finding:
    agent, known = client.agent, client.checked_version
    if not (found := re.search(r"\d+\.\d+\.\d+", _output(executable, "--version"))):
        message = f"{executable} did not tell its version."
        return Finding("version", "warning", message, f"Run `{agent} --version` to see why.")
    if _numbers(found[0]) <= _numbers(known):
        return Finding("version", "ok", f"{agent} {found[0]}: cly knows the flags of {known}.")
    message = f"{agent} {found[0]} is newer than {known}, whose flags cly knows."
    offered = re.findall(r"^ {1,8}(?:-\w, +)?(--[\w-]+)", _output(executable, "--help"), re.M)
    if unknown := [flag for flag in dict.fromkeys(offered) if flag not in client.flags.flags]:
        message += f" A recovery would drop: {', '.join(unknown)}."
    return Finding("version", "warning", message, "Upgrade cly. Newer flags are dropped and named.")


def _output(executable: str, flag: str) -> str:
    try:
        done = subprocess.run(
            [executable, flag], input=b"", capture_output=True, timeout=_PATIENCE_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else (done.stdout + done.stderr).decode(errors="replace")


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", version)]
