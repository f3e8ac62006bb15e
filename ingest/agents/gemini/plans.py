"""The plans that Gemini CLI presents. A chat has only the calls that wrote a plan's file."""

import re

from msgspec import Struct, field

from cly.ingest.activity.values import dig, word

_MOST_DRAFTS = 8


class Drafts(Struct):
    """The Markdown files that were written last, by name. Any of them may be presented."""

    texts: dict[str, str] = field(default_factory=dict)
    seen: set[str] = field(default_factory=set)  # A call is written again with each later one.

    def presented(self, call: dict[str, object], identity: str) -> str:
        """Follow one tool call, and return the plan if it presents one."""
        arguments, tool = call.get("args"), call.get("name")
        path = "".join(word(arguments, key) for key in ("file_path", "plan_filename", "plan_path"))
        name = re.split(r"[/\\]", path)[-1]
        if not name.endswith(".md") or tool == "read_file" or identity in self.seen:
            return ""
        self.seen.add(identity)
        if tool == "exit_plan_mode":
            return self.texts.get(name, "")
        if call.get("status") in (None, "success"):
            self._change(name, call)
        return ""

    def _change(self, name: str, call: dict[str, object]) -> None:
        arguments, text = call.get("args"), word(call, "resultDisplay", "newContent")
        if call.get("name") == "write_file":
            text = text or word(arguments, "content")
        elif call.get("name") == "replace" and not text:
            count = -1 if dig(arguments, "allow_multiple") else 1
            old, new = word(arguments, "old_string"), word(arguments, "new_string")
            text = self.texts[name].replace(old, new, count) if name in self.texts else ""
        if text:
            others = [each for each in self.texts.items() if each[0] != name]
            self.texts = dict([*others[1 - _MOST_DRAFTS :], (name, text)])
