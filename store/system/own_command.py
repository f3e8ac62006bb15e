"""Tell another program how to call this installation of cly."""

import os
import sys
from collections.abc import Sequence


def own_command(*arguments: str) -> list[str]:
    """Return the command line that runs this installation of cly with `arguments`."""
    script = os.path.join(os.path.dirname(sys.executable), "cly.exe" if os.name == "nt" else "cly")
    return [*([script] if os.path.isfile(script) else python_module("cly.cli.main")), *arguments]


def python_module(module: str, *arguments: str) -> list[str]:
    # -P: a project with a folder named `cly` must not get its code run.
    return [sys.executable, "-P", "-m", module, *arguments]


def shell_line(words: Sequence[str]) -> str:
    """Quote the words for `sh -c`, which is how agents run hooks, on Windows too."""
    import shlex

    return shlex.join(word.replace(os.sep, "/") for word in words)
