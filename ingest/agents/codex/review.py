"""Ask Codex for a review, in its read-only sandbox."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cly.ingest.agents.codex.toml import parse_toml
from cly.ingest.agents.reviewer import Flag, Reviewer, words_of
from cly.store.system.encoding import decode_text

# A profile may name the provider. The sandbox that it asks for gives way to --sandbox.
_KEPT = ("--model", "--oss", "--local-provider", "--profile", "--disable", "--strict-config")
_KEPT_OVERRIDE = re.compile(
    r"\s*(model\w*(\.[^=]*)?|profile|service_tier|oss_provider|\w+_base_url|\w*(auth|login)\w*)\s*="
)


class CodexReviewer(Reviewer):
    def keeps(self, flag: Flag) -> bool:
        if flag.name == "--config":
            return all(map(_KEPT_OVERRIDE.match, flag.values))
        return flag.name in _KEPT

    def arguments(self, kept: Sequence[Flag], store: str) -> list[str]:
        # A rule that allows a command runs it outside the sandbox.
        confined = ["--sandbox", "read-only", "--ignore-rules"]
        confined += ["-c", "approval_policy=never", "-c", "web_search=disabled"]
        once = ["--ephemeral", "--skip-git-repo-check", "--color", "never"]
        return ["exec", *words_of(kept), *confined, *_without_servers(kept, store), *once, "-"]


def _without_servers(kept: Sequence[Flag], store: str) -> list[str]:
    """Return the arguments that switch off the MCP servers, which run outside the sandbox.

    Overrides are merged, so each server must be named.
    """
    profiles = [name for flag in kept if flag.name == "--profile" for name in flag.values]
    names: set[str] = set()
    for file in ("config.toml", *(f"{name}.config.toml" for name in profiles[-1:])):
        # Codex itself reports a damaged file.
        with suppress(OSError, ValueError, RecursionError, TypeError):
            settings = parse_toml(decode_text(Path(store, file).read_bytes()))
            names.update(settings.get("mcp_servers", ()))
    off = [f"{json.dumps(name, ensure_ascii=False)}={{enabled=false}}" for name in sorted(names)]
    overrides = [
        "features.apps=false",
        "features.plugins=false",
        f"mcp_servers={{{','.join(off)}}}",
    ]
    return [word for override in overrides for word in ("-c", override)]


REVIEWER = CodexReviewer()
