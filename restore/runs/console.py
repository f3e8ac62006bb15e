"""Find an unbound client's conversation on Windows, from the text on its console."""

import re
import subprocess
import sys
from collections.abc import Iterable, Mapping

from cly.restore.runs.fold import Run
from cly.restore.runs.histories import recent_prose
from cly.store.model import Message
from cly.store.system.own_command import own_command

_LONG = 40  # letters and digits; anything shorter could have been said anywhere


def session_on_console(run: Run) -> str | None:
    screen = _console_text(run.identity.pid)
    return match_screen(screen, recent_prose(run)) if screen else None


def match_screen(screen: str, candidates: Mapping[str, Iterable[Message]]) -> str | None:
    """Return the one conversation that has a long prompt and a long answer on the screen."""
    shown = _letters(screen)
    matches = [
        session_id
        for session_id, messages in candidates.items()
        if {m.role for m in messages if _shows(shown, m.content)} == {"user", "assistant"}
    ]
    return matches[0] if len(matches) == 1 else None


def print_console(pid: int) -> None:
    """Print another process's console. A process can attach to only one, so this runs alone."""
    if sys.platform == "win32":
        import ctypes
        import msvcrt
        import struct

        kernel = ctypes.WinDLL("kernel32")
        kernel.FreeConsole()
        if not kernel.AttachConsole(pid):
            return
        with open("CONOUT$", "r+b", buffering=0) as console:
            handle = ctypes.c_void_p(msvcrt.get_osfhandle(console.fileno()))
            info = ctypes.create_string_buffer(22)
            kernel.GetConsoleScreenBufferInfo(handle, info)
            width, height = struct.unpack_from("hh", info)
            text, count = ctypes.create_unicode_buffer(width * height + 1), ctypes.c_ulong()
            kernel.ReadConsoleOutputCharacterW(handle, text, width * height, 0, ctypes.byref(count))
        sys.stdout.buffer.write(text.value.encode(errors="replace"))


def _console_text(pid: int) -> str:
    command, hidden = own_command("_console", str(pid)), 0x08000000
    try:
        done = subprocess.run(command, capture_output=True, timeout=10, creationflags=hidden)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace")


def _shows(shown: str, text: str) -> bool:
    letters = _letters(text)
    return len(letters) >= _LONG and letters[-5 * _LONG :] in shown


def _letters(text: str) -> str:
    """Keep only the letters, which survive a console's wrapping, borders and Markdown."""
    return re.sub(r"[\W_]+", "", text)
