"""Ask the chosen model one question."""

import tempfile

from cly.ingest.agents.reviewer import Flag, Profile, reviewer_for
from cly.publish.pending import MODEL_CALL_FOLDER
from cly.publish.program import run_program
from cly.store.errors import ClyError

RETRY_HINT = "Run the command again; the batches that were finished are not repeated."


class Model:
    def __init__(self, profile: Profile, model: str | None, seconds: float) -> None:
        reviewer = reviewer_for(profile.kind)
        kept = [flag for flag in profile.flags if reviewer.keeps(flag)]
        self.dropped_flags = list(dict.fromkeys(f.name for f in profile.flags if f not in kept))
        model = model or next((f.values[0] for f in reversed(kept) if f.name == "--model"), None)
        kept = [flag for flag in kept if flag.name != "--model"]
        kept += [Flag("--model", [model])] if model else []
        self.name = f"{profile.kind} {model}" if model else profile.kind
        self._command = [profile.executable, *reviewer.arguments(kept, profile.store)]
        self._env = profile.env
        self._seconds = seconds

    def ask(self, prompt: bytes) -> str:
        # An empty folder: no project's instructions, settings or hooks apply.
        with tempfile.TemporaryDirectory(
            prefix=MODEL_CALL_FOLDER, ignore_cleanup_errors=True
        ) as folder:
            env = {**self._env, "PWD": folder}
            try:
                ended = run_program(
                    self._command, seconds=self._seconds, stdin=prompt, directory=folder, env=env
                )
            except OSError as error:
                raise self._failure(f"could not be run: {error}", "model-failed") from None
        if ended.status is None:
            cause = f"gave no answer within {self._seconds:g} seconds (--timeout)"
            raise self._failure(cause, "model-timeout")
        if ended.status:
            cause = f"failed with status {ended.status}: {ended.complaint()}"
            raise self._failure(cause, "model-failed")
        if not ended.out.strip():
            raise self._failure("gave an empty answer", "model-empty")
        return ended.out.strip()

    def _failure(self, cause: str, code: str) -> ClyError:
        return ClyError(f"The model ({self.name}) {cause}.", hint=RETRY_HINT, code=code)
