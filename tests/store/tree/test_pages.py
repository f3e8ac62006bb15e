import random

import pytest

from cly.store.git.batch import Batch
from cly.store.tree.layout import safe_name
from cly.store.tree.pages import PageWriter, list_pages, write_pages


def pages_of(batch, chunks, page_bytes=512):
    writer = PageWriter(batch, page_bytes)
    for chunk in chunks:
        writer.write(chunk)
    return writer.close()


def random_lines(rng, count):
    return [
        rng.randbytes(int(rng.expovariate(1 / 30))).hex().encode() + b"\n" for _ in range(count)
    ]


@pytest.mark.parametrize("seed", range(5))
def test_cuts_depend_on_content_alone(tmp_path, seed):
    rng, batch = random.Random(seed), Batch(tmp_path)
    lines = random_lines(rng, 3000)

    pages = pages_of(batch, [b"".join(lines)])

    assert pages_of(batch, lines) == pages
    assert list_pages(batch, write_pages(batch, {"": pages})) == pages
    contents = [batch.read(page) for page in pages]
    assert b"".join(contents) == b"".join(lines)
    assert all(len(page) >= 256 and page.endswith(b"\n") for page in contents[:-1])
    assert len(set(pages_of(batch, [b"inserted\n", *lines])) - set(pages)) < 8
    batch.discard()


def test_names_are_distinct_and_safe_on_every_system():
    ids = [
        "a",
        "A",
        "..",
        ".",
        "a/b",
        "a\\b",
        "con",
        "NUL.txt",
        "a.",
        "a ",
        "é",
        ".git",
        "x" * 999,
        "a~1",
    ]
    names = [safe_name(each) for each in ids]

    assert names[0] == "a"
    assert len({name.lower() for name in names}) == len(ids)
    for name in names[1:]:
        assert name.replace("-", "").replace("+", "").isalnum()
        assert "+" in name
        assert len(name) < 100
