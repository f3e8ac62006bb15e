"""Generated Claude Code and Codex stores, with a manifest of what a capture must find.

The same arguments give the same bytes on the same Python build. Planted secrets are random
strings in the shapes of credentials.
"""

import functools
import json
import random
import re
import string
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.rig.corpus.author import Session, new_uuid
from tests.rig.corpus.claude import ClaudeAuthor, CurrentClaudeAuthor
from tests.rig.corpus.codex import CodexAuthor, CurrentCodexAuthor
from tests.rig.corpus.texts import Texts

MANIFEST = "corpus-manifest.json"
EPOCH = datetime(2026, 1, 5, 9, tzinfo=UTC)
MEAN_SESSION_BYTES = 750_000
MIN_SESSION_BYTES = 10_000
CLAUDE_SHARE = 0.6
PROJECTS = ["api", "web", "billing", "infra.v2", "data_lake", "my notes", "café", "日本語"]
BRANCHES = ["main", "main", "feature/checkout-flow", "fix/login", "release/2.4"]
FORMATS = {
    "early": {"claude": ClaudeAuthor, "codex": CodexAuthor},
    "current": {"claude": CurrentClaudeAuthor, "codex": CurrentCodexAuthor},
}

_texts = functools.cache(Texts)


@dataclass
class Corpus:
    root: Path
    seed: int
    formats: str
    sessions: list[Session]
    growths: int = 0

    @classmethod
    def create(
        cls, root, size=0, *, sessions=None, giant=0, formats="early", seed=1, code="/home/dev/code"
    ):
        """Write about `size` bytes: most sessions small, a few very large.

        With no size, each of `sessions` has one short turn. `giant` adds one of that many bytes.
        The sessions' directories are below `code`.
        """
        rng = random.Random(seed)
        count = sessions or max(2, size // MEAN_SESSION_BYTES)
        weights = [rng.lognormvariate(0, 1.6) for _ in range(count)]
        scale, least = size / sum(weights), MIN_SESSION_BYTES if size else 1
        sizes = [max(least, int(weight * scale)) for weight in weights] + ([giant] if giant else [])
        corpus = cls(root, seed, formats, [_new_session(rng, code) for _ in sizes])
        for index, session in enumerate(corpus.sessions):
            corpus._author(session, rng).append(root, sizes[index], leak=index < 2)
        corpus._save()
        return corpus

    @classmethod
    def load(cls, root):
        manifest = json.loads((root / MANIFEST).read_bytes())
        return cls(root, **manifest | {"sessions": [Session(**s) for s in manifest["sessions"]]})

    @property
    def bytes(self):
        return sum(session.bytes for session in self.sessions)

    def grow(self, count):
        """Append a turn to the largest session and to the same others each time; return them."""
        self.growths += 1
        rng = random.Random(f"{self.seed}/{self.growths}")
        largest = max(self.sessions, key=lambda session: session.bytes)
        chosen = [largest, *(each for each in self.sessions if each is not largest)][:count]
        for session in chosen:
            self._author(session, rng).append(self.root)
        self._save()
        return chosen

    def _author(self, session, rng):
        return FORMATS[self.formats][session.agent](session, _texts(), rng)

    def _save(self):
        manifest = {name: value for name, value in vars(self).items() if name != "root"}
        (self.root / MANIFEST).write_text(json.dumps(manifest, default=vars))


def _new_session(rng, code):
    agent = "claude" if rng.random() < CLAUDE_SHARE else "codex"
    session_id = new_uuid(rng)
    cwd = f"{code}/{rng.choice(PROJECTS)}"
    started = EPOCH + timedelta(seconds=rng.randrange(240 * 86400))
    if agent == "claude":
        path = f".claude/projects/{re.sub('[^A-Za-z0-9]', '-', cwd)}/{session_id}.jsonl"
    else:
        path = f".codex/sessions/{started:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{session_id}.jsonl"
    needle = "zq" + "".join(rng.choices(string.ascii_lowercase, k=10))
    return Session(agent, session_id, path, cwd, rng.choice(BRANCHES), started.isoformat(), needle)
