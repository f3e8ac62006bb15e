"""Codex, in its read-only sandbox."""

import re
from collections.abc import Sequence

from cly.publish.review.models.reviewer import Flag, Reviewer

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

    def arguments(self, kept: Sequence[str]) -> list[str]:
        # A rule that allows a command runs it outside the sandbox.
        confined = ["--sandbox", "read-only", "--ignore-rules"]
        confined += ["-c", "approval_policy=never", "-c", "web_search=disabled"]
        once = ["--ephemeral", "--skip-git-repo-check", "--color", "never"]
        return ["exec", *kept, *confined, *once, "-"]
