"""The logic behind the Windows boundary. The system calls themselves are not run here."""

import random
import re

import pytest

from cly.restore.launch.windows import command_line, find_program
from cly.store.errors import ClyError
from cly.store.system.windows_process import terminate


def through_cmd(line):
    """The arguments that a program gets from `line`, by the rules of cmd.exe and the C runtime."""
    text = line.partition(' /c "')[2][:-1]
    assert "%" not in text.replace("%%cd:~,%", "")
    text = text.replace("%%cd:~,%", "%")
    assert not re.search(r"[&|<>^()]", "".join(text.split('"')[::2]))
    words, quoted = [""], False
    for slashes, quotes, other in re.findall(r'(\\*)("+)|(.)', text):
        words[-1] += slashes[::2]
        assert len(slashes) % 2 == 0
        while quotes:
            is_literal = quoted and len(quotes) > 1
            words[-1] += '"' * is_literal
            quoted, quotes = quoted ^ (not is_literal), quotes[1 + is_literal :]
        if other == " " and not quoted:
            words.append("")
        else:
            words[-1] += other
    return words


def test_batch_arguments_arrive_intact():
    generator = random.Random(5)
    pieces = [*' "\\%&|<>^()!;,=é', "PATH", "a"]
    for _ in range(500):
        words = ["".join(generator.choices(pieces, k=generator.randrange(6))) for _ in range(3)]
        argv = [r"C:\Program Files\claude.CMD", *words]
        assert through_cmd(command_line(argv, {})) == argv


@pytest.mark.parametrize(("word", "cause"), [("a\nb", "line break"), ("x" * 8000, "8,000")])
def test_only_a_batch_file_has_limits(word, cause):
    with pytest.raises(ClyError, match=cause):
        command_line(["codex.bat", word], {})
    assert word in command_line(["codex.exe", word], {})


def test_a_batch_file_is_found_without_an_executable_bit(home):
    home.write("npm/claude", "#!/bin/sh").chmod(0o755)
    batch = home.write("npm/claude.cmd", "")
    assert find_program("claude", {"PATH": f'{home / "none"};"{home / "npm"}"'}) == str(batch)


class Kernel:
    def __init__(self, handle):
        self.handle, self.calls = handle, []

    def __getattr__(self, name):
        return lambda *_: self.calls.append(name) or self.handle


def test_termination_checks_the_process_while_its_handle_is_open():
    kernel = Kernel(7)
    assert terminate(1, lambda: kernel.calls == ["OpenProcess"], kernel)
    assert kernel.calls == ["OpenProcess", "TerminateProcess", "CloseHandle"]
    recycled = Kernel(7)
    assert not terminate(1, lambda: False, recycled)
    assert recycled.calls == ["OpenProcess", "CloseHandle"]
    with pytest.raises(PermissionError):
        terminate(1, lambda: True, Kernel(0))
