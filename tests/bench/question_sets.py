"""The public LoCoMo and BEAM sets, as conversations with questions that name their sessions."""

import json
import re
from typing import NamedTuple


class Conversation(NamedTuple):
    sessions: dict  # each session's (role, text) pairs, by its id
    questions: list  # each question with the ids of the sessions that hold its evidence


def read_set(folder):
    """Return the name and the conversations of the set of which `folder` is a checkout."""
    if (path := folder / "data/locomo10.json").exists():
        return "LoCoMo", [_locomo(sample) for sample in json.loads(path.read_bytes())]
    if chats := sorted(folder.glob("chats/100K/*/chat.json")):
        return "BEAM", [_beam(path) for path in chats]
    raise SystemExit(f"{folder} has neither data/locomo10.json nor chats/100K.")


def _locomo(sample):
    talk = sample["conversation"]
    roles = {talk["speaker_a"]: "user", talk["speaker_b"]: "assistant"}
    sessions = {
        name: [(roles[turn["speaker"]], f"{turn['speaker']}: {turn['text']}") for turn in turns]
        for name, turns in talk.items()
        if re.fullmatch(r"session_\d+", name)
    }
    questions = [
        (qa["question"], {f"session_{n}" for n in re.findall(r"D:?(\d+)", str(qa["evidence"]))})
        for qa in sample["qa"]
    ]
    return Conversation(sessions, [question for question in questions if question[1]])


def _beam(path):
    threads = [thread for batch in json.loads(path.read_bytes()) for thread in batch["turns"]]
    named = {f"thread_{number}": thread for number, thread in enumerate(threads)}
    owners = {message["id"]: name for name, thread in named.items() for message in thread}
    kinds = json.loads((path.parent / "probing_questions/probing_questions.json").read_bytes())
    questions = [
        (each["question"], {owners[n] for n in _numbers(each.get("source_chat_ids")) & {*owners}})
        for kind in kinds.values()
        for each in kind
    ]
    sessions = {name: [(m["role"], m["content"]) for m in thread] for name, thread in named.items()}
    return Conversation(sessions, [question for question in questions if question[1]])


def _numbers(value):
    if isinstance(value, dict | list):
        return set().union(*map(_numbers, value.values() if isinstance(value, dict) else value))
    return {value}
