"""Muse's client. The table follows public descriptions of it."""

import os
from collections.abc import Mapping, Sequence

from cly.restore.clients.client import Client, home_of, is_session_id
from cly.restore.clients.flags import CommandLine, FlagTable, Role

_FLAGS = {
    Role.REPLAY: "--model= --reasoning-effort=",
    Role.BYPASS: "--yolo --disable-approval --disable-sandbox",
    Role.NEVER: "--last",
    Role.HEADLESS: "--help,-h --version,-V",
}


class MuseClient(Client):
    agent = "muse"
    programs = ("muse",)
    flags = FlagTable(_FLAGS)
    jobs = ("exec", "export", "login", "logout", "auth", "serve", "init")
    store_variable = "CLY_MUSE_HOME"

    def store(self, env: Mapping[str, str]) -> str:
        data = env.get("XDG_DATA_HOME") or os.path.join(home_of(env), ".local", "share")
        return super().store(env) or os.path.join(data, "muse")

    def named_session(self, line: CommandLine) -> str | None:
        command, session_id, *_ = *line.words, "", ""
        return session_id if command == "resume" and is_session_id(session_id) else None

    def resume_arguments(self, session_id: str, flags: Sequence[str]) -> list[str]:
        return ["resume", session_id, *flags]


CLIENT = MuseClient()
