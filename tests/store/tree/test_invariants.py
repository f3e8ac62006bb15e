import pytest

from cly.store.errors import LibraryDamaged
from cly.store.tree.invariants import check_tree


def tree_with(name):
    return b"40000 %s\0%s" % (name, b"\1" * 20)


@pytest.mark.parametrize("name", [b"git~1", b"GIT~1", b"git~1.", b".git"])
def test_a_name_that_windows_takes_for_the_git_folder_is_refused(name):
    with pytest.raises(LibraryDamaged):
        check_tree("0" * 40, tree_with(name))


def test_a_side_of_a_session_named_git_is_no_such_name():
    assert check_tree("0" * 40, tree_with(b"git~1234abcd")) is None
