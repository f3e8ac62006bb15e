"""Tell what a person typed from what Codex, its app and its editor extension add."""

import json
import re
from collections.abc import Collection

from cly.ingest.prose import dictionaries, offered_labels, paragraphs, typed_answer

_APP_TAGS = "in-app-browser-context|external_codex_apps_open_page|heartbeat"
_INJECTED_TAGS = f"""environment_context|user_instructions|user_shell_command|turn_aborted|skill
|subagent_notification|user_action|permissions instructions|{_APP_TAGS}""".replace("\n", "")
_INJECTED = (
    rf"\s*(<({_INJECTED_TAGS})>.*</\2>\s*$|# AGENTS\.md instructions for |</?image\b[^>]*>$)"
)
_APP_BLOCK = re.compile(rf"\s*<({_APP_TAGS})(?: [^>]*)?>.*?</\1>\s*", re.DOTALL)
# Each kind of context has a heading such as "# In app browser:", and the request follows them all.
_CONTEXT = re.compile(r"\s*(?:# [^\n]{1,80}:\r?\n|## My request)")
_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
_COMMENT = re.compile(r"^Comment:\n(.*?)(?=^##? |^<[a-z-]+[ >]|\Z)", re.MULTILINE | re.DOTALL)
_ANNOTATIONS = re.compile(r"^<response-annotations>$(.*?)^</", re.MULTILINE | re.DOTALL)
_REPLY = re.compile(r"\s*<(send_user_message_question_reply)>(.*)</\1>\s*", re.DOTALL)
_PLAN_LEAD_IN = re.compile(
    r"(?:PLEASE IMPLEMENT THIS PLAN:|A previous agent produced the plan below)[^\n]*\n"
)
_NO_CHOICE = "None of the above"
_NOTE = "user_note: "


def is_injected(text: str) -> bool:
    return bool(re.match(_INJECTED, text, re.DOTALL))


def request_in(text: str) -> str:
    """Return what was typed into a prompt: the request, and comments on a diff or a page."""
    while block := _APP_BLOCK.match(text):
        text = text[block.end() :]
    if _CONTEXT.match(text) and (heading := _REQUEST.search(text)):
        context, text = text[: heading.start()], text[heading.end() :].strip()
        notes = (dictionaries(_decoded(found)) for found in _ANNOTATIONS.findall(context))
        comments = [note.get("annotation") for each in notes for note in each]
        text = paragraphs([*comments, *_COMMENT.findall(context), text])
    if reply := _REPLY.fullmatch(text):
        replies = _decoded(reply[2])
        answers = dictionaries(replies if isinstance(replies, list) else [replies])
        return paragraphs(each.get("answer") for each in answers) or text
    return text


def carried_plan(text: str) -> str | None:
    """Return the plan that a prompt carries into a fresh thread."""
    lead_in = _PLAN_LEAD_IN.match(text)
    return text[lead_in.end() :] if lead_in else None


def dialog_of(arguments: object) -> tuple[list[str], list[str]]:
    """Return the choices that a question dialog offers, and the questions that ask for a secret."""
    call = _decoded(arguments)
    questions = dictionaries(call.get("questions") if isinstance(call, dict) else None)
    secrets = [str(question.get("id")) for question in questions if question.get("isSecret")]
    return [*offered_labels(questions), _NO_CHOICE], secrets


def answer_words(output: object, labels: Collection[str], secrets: Collection[str]) -> str:
    """Return the free text in the outcome of a question dialog."""
    outcome = _decoded(output)
    answers = outcome.get("answers") if isinstance(outcome, dict) else None
    words = [
        typed_answer(answer.get("answers"), labels)
        for question, answer in (answers.items() if isinstance(answers, dict) else ())
        if isinstance(answer, dict) and question not in secrets
    ]
    return re.sub(f"^{_NOTE}", "", paragraphs(words), flags=re.MULTILINE)


def _decoded(text: object) -> object:
    try:
        return json.loads(text) if isinstance(text, str) else text
    except (ValueError, RecursionError):
        return None
