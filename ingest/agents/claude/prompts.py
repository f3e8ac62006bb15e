"""Tell what a person typed from what Claude Code writes in their name."""

import re

_CONTEXT = r"<(system-reminder|ide_opened_file|ide_selection|ide_diagnostics)>.*?</\1>"
_LOCAL_TAGS = "local-command-[a-z]+|bash-(?:input|stdout|stderr)|(?:task|agent|bash)-notification"
_LOCAL_TAGS += "|user-prompt-submit-hook|user-memory-input|teammate-message|cross-session-message"
_NOTICE = re.compile(
    rf"\s*<({_LOCAL_TAGS})[ >].*</(?:{_LOCAL_TAGS})>"
    r"|(?:Another Claude|A peer) session sent a message(?: while you were working)?:\n"
    r"|Operation stopped by hook(?::|\Z)"
    r"|[A-Z][A-Za-z]+ (?:hook feedback|operation blocked by hook):\n"
    r"|This session is being continued from a previous conversation that ran out of context\."
    r"|\[Request interrupted by user(?: for tool use)?\]\Z"
    r"|Tool loaded\.\Z",
    re.DOTALL,
)
_PLAN_LEAD_IN = "Implement the following plan:"
_AFTER_PLAN = "\n\nIf you need specific details from before exiting plan mode"
_PLAN_FEEDBACK = "\n\nUser feedback on this plan: "


def typed(texts: list[str], *, is_marked: bool = False) -> str:
    """Return the texts without what the client added. A lone marked text is all the person's."""
    if is_marked and len(texts) == 1 and not texts[0].startswith(("<ide_", "<bash-", "<local-")):
        return texts[0]
    kept = []
    for text in texts:
        while text.startswith("<") and (context := re.match(_CONTEXT, text, re.DOTALL)):
            text = text[context.end() :].lstrip()
        if text.rstrip().endswith("</system-reminder>") and not is_marked:
            text = text.rpartition("\n<system-reminder>")[0].rstrip() or text
        if text and not _NOTICE.match(text):
            kept.append(text)
    return "\n\n".join(kept)


def command_as_typed(text: str) -> str | None:
    """Return `/name arguments`, from the tags that wrap a slash command."""
    tags = dict(re.findall(r"<command-([a-z]+)>(.*?)</command-\1>", text, re.DOTALL))
    if "name" not in tags or not text.rstrip().endswith(">"):
        return None
    return f"/{tags['name'].strip().lstrip('/')} {tags.get('args', '').strip()}".rstrip()


def carried_plan(text: str) -> tuple[str, str] | None:
    """Return the plan that a prompt carries into a fresh context, and the words sent with it."""
    if not text.startswith(_PLAN_LEAD_IN):
        return None
    rest, _, feedback = text.removeprefix(_PLAN_LEAD_IN).partition(_PLAN_FEEDBACK)
    return rest.partition(_AFTER_PLAN)[0].strip(), feedback.strip()
