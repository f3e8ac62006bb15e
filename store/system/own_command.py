"""How another program calls this installation of cly."""

import os
import sys
from collections.abc import Sequence


def own_command() -> list[str]:
    script = os.path.join(os.path.dirname(sys.executable), "cly.exe" if os.name == "nt" else "cly")
    # -P: a project with a folder named `cly` must not get its code run.
    return [script] if os.path.isfile(script) else [sys.executable, "-P", "-m", "cly.cli.main"]


def shell_line(words: Sequence[str]) -> str:
    """The words for `sh -c`, which is how agents run hooks, on Windows too."""
    import shlex

    return shlex.join(word.replace(os.sep, "/") for word in words)
