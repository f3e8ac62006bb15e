"""Copying a recorded store into the repository, without vendors' prompts or local paths."""

import json
import platform
import re
import shutil

from tests.rig.programs import ROOT

VENDOR_LISTS = {"system", "systemPrompt", "tools", "addedLines"}
VENDOR_TEXTS = {"cliPrefix", "commit", "pr"}
LONGEST_KEPT = 120
OUTER_TAG = re.compile(r"\s*<([a-z_ -]+)>.*</\1>\s*", re.S)


class Cleaner:
    def __init__(self, home, sessions):
        self.spoken = [message["content"] for each in sessions for message in each["messages"]]
        self.replacements = {
            str(home.path): "/home/alice",
            re.sub("[^A-Za-z0-9]", "-", str(home.path)): "-home-alice",
            str(home.path.parent): "/home",
            str(ROOT): "/opt/cly",
            platform.release(): "6.1.0",
        }

    def relocate(self, text):
        for old, new in self.replacements.items():
            text = text.replace(old, new)
        return text

    def trim(self, value, key=None):
        if isinstance(value, dict):
            return {name: self.trim(child, name) for name, child in value.items()}
        if isinstance(value, list):
            return [] if key in VENDOR_LISTS else [self.trim(child) for child in value]
        if not isinstance(value, str) or any(text in value for text in self.spoken):
            return value
        if " " not in value or (len(value) <= LONGEST_KEPT and key not in VENDOR_TEXTS):
            return value
        if tagged := OUTER_TAG.fullmatch(value):
            return f"<{tagged[1]}>[trimmed]</{tagged[1]}>"
        return f"{value[:30]} [trimmed]"

    def document(self, text):
        document = self.trim(json.loads(self.relocate(text)))
        return json.dumps(document, ensure_ascii=False, separators=(",", ":")) + "\n"

    def file(self, path):
        text = path.read_text(encoding="utf-8")
        if path.suffix == ".jsonl":
            return "".join(self.document(line) for line in text.split("\n") if line)
        return self.document(text) if path.suffix == ".json" else self.relocate(text)


def export(home, globs, sessions, destination):
    cleaner = Cleaner(home, sessions)
    shutil.rmtree(destination, ignore_errors=True)
    for path in (path for glob in globs for path in home.path.glob(glob) if path.is_file()):
        target = destination / "home" / cleaner.relocate(str(path.relative_to(home.path)))
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(cleaner.file(path), encoding="utf-8")
    expected = json.dumps({"clean": True, "sessions": sessions}, indent=1, ensure_ascii=False)
    (destination / "expected.json").write_text(cleaner.relocate(expected) + "\n", encoding="utf-8")
