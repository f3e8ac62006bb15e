"""Real text to draw on, so that a generated store compresses like a real one."""

import os
import re
import sysconfig
from pathlib import Path

SKIPPED_FOLDERS = {"site-packages", "dist-packages", "test", "tests", "idle_test", "encodings"}


class Texts:
    """The standard distribution's source files, and sentences from their docstrings."""

    def __init__(self) -> None:
        root = Path(sysconfig.get_path("stdlib"))
        self.files: dict[str, list[str]] = {}
        sentences: set[str] = set()
        for folder, children, names in os.walk(root):
            children[:] = sorted(set(children) - SKIPPED_FOLDERS)
            for name in sorted(names):
                if not name.endswith(".py") or name.startswith("_sysconfig"):
                    continue
                path = Path(folder, name)
                text = path.read_text(encoding="utf-8", errors="replace")
                if len(text) < 2000:
                    continue
                self.files[path.relative_to(root).as_posix()] = text.splitlines()
                for docstring in text.split('"""')[1::2]:
                    flat = " ".join(docstring.split())
                    sentences.update(re.findall(r"[A-Z][a-z]+ [\w ,'()-]{25,200}\.", flat))
        self.names = list(self.files)
        self.sentences = sorted(sentences)
