"""Which agents can review."""

from cly.publish.review.models.claude import ClaudeReviewer
from cly.publish.review.models.codex import CodexReviewer
from cly.publish.review.models.reviewer import Reviewer
from cly.store.errors import UsageError

_REVIEWERS: dict[str, Reviewer] = {"claude": ClaudeReviewer(), "codex": CodexReviewer()}


def reviewer_for(kind: str) -> Reviewer:
    if kind not in _REVIEWERS:
        raise UsageError(
            f"A profile of the kind {kind!r} cannot review.",
            hint=f"Use a profile for {' or '.join(_REVIEWERS)}, or leave --profile out.",
            code="profile-unsupported",
        )
    return _REVIEWERS[kind]
