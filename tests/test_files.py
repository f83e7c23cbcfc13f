import gzip

import pytest

from piscan.errors import UsageError
from piscan.files import output_file, refuse_overwriting, text_output


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.tsv"
    path.write_text("old")
    with pytest.raises(RuntimeError), output_file(path) as file:
        file.write(b"new")
        raise RuntimeError
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_replacing_keeps_permissions_and_symbolic_links(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    with output_file(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


def test_text_is_compressed_by_name(tmp_path):
    with text_output(tmp_path / "out.gz") as file:
        file.write("λ\n")
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()).decode() == "λ\n"


def test_an_input_under_another_name_is_no_output(tmp_path):
    (tmp_path / "reads").touch()
    (tmp_path / "alias").hardlink_to(tmp_path / "reads")
    with pytest.raises(UsageError, match="also an input"):
        refuse_overwriting([tmp_path / "reads"], [tmp_path / "alias"])


@pytest.mark.parametrize("name", ["folder/", "calls.tsv.zst"])
def test_a_name_that_would_mislead_is_refused(tmp_path, name):
    with pytest.raises(UsageError), output_file(f"{tmp_path}/{name}"):
        pass
    assert list(tmp_path.iterdir()) == []
