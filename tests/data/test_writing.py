import os
import stat

import pytest

from copylib.data.writing import whole_file


def test_a_write_that_fails_leaves_the_earlier_file_and_nothing_else(tmp_path):
    path = tmp_path / "copy.sql"
    path.write_bytes(b"earlier")
    with pytest.raises(ZeroDivisionError), whole_file(path, private=False) as file:
        file.write(b"half")
        raise ZeroDivisionError
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == {"copy.sql": b"earlier"}


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such permissions")
def test_a_file_has_the_usual_permissions_unless_it_is_private(tmp_path):
    (tmp_path / "usual").touch()
    for name in ("shared", "private"):
        with whole_file(tmp_path / name, private=name == "private") as file:
            file.write(b"whole")
    modes = {each.name: stat.S_IMODE(each.stat().st_mode) for each in tmp_path.iterdir()}
    assert (modes["shared"], modes["private"]) == (modes["usual"], 0o600)
