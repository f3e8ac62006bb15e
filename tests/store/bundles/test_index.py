"""The names of index entries."""

from cly.store.bundles.index import branch_folder


def test_every_branch_name_is_one_harmless_segment_of_its_own():
    names = [None, ".", "..", "a/b", "a%2Fb", "a\\b", "~none", "é" * 200, "é" * 201, "a."]
    segments = [branch_folder(name).removeprefix("index/branch/") for name in names]
    assert len(set(segments)) == len(names)
    assert all(len(s) < 255 and s[-1] != "." and not {"/", "\\"} & set(s) for s in segments)
