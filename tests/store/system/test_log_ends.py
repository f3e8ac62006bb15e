import random

import pytest

from cly.store.system.log_ends import log_ends


@pytest.mark.parametrize("seed", range(5))
def test_the_ends_are_whole_lines_and_none_comes_twice(tmp_path, seed):
    chance, log, size = random.Random(seed), tmp_path / "log", 64
    for count in range(40):
        lines = [b"%d%s\n" % (n, b"x" * chance.randrange(30)) for n in range(count)]
        log.write_bytes(b"".join(lines))
        starts = [sum(map(len, lines[:n])) for n in range(count)]
        tail = log.stat().st_size - size
        near = [line for line, at in zip(lines, starts, strict=True) if at < size or at >= tail]

        ends = [chunk.splitlines(keepends=True) for chunk in log_ends(str(log), size)]

        assert ends[0] + ends[1] == near
