"""Style Markdown lightly, changing no character, so that what is shown can be copied."""

import re
from collections.abc import Iterator

from cly.cli.text import Line, Styled

_INLINE = r"(`[^`]+`|\*\*[^*]+\*\*)"


def styled_lines(text: str) -> Iterator[Line]:
    in_code = False
    for line in text.replace("\r\n", "\n").split("\n"):
        if line.lstrip().startswith("```"):
            in_code = not in_code
            yield Styled(line, "dim")
        elif in_code:
            yield Styled(line, "yellow")
        elif line.startswith("#"):
            yield Styled(line, "bold")
        elif "`" in line or "**" in line:
            parts = enumerate(re.split(_INLINE, line))
            yield [Styled(p, "yellow" if p[0] == "`" else "bold") if n % 2 else p for n, p in parts]
        else:
            yield line
