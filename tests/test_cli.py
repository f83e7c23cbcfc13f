"""Slips on the command line that would otherwise change a result unseen."""

import pytest

from builders import P, fasta, saved


@pytest.mark.parametrize("command", ["run", "merge"])
def test_a_lane_given_twice_is_refused(cli, tmp_path, command):
    reads = saved(tmp_path / "reads.fa", fasta([P]))
    table = saved(tmp_path / "calls.tsv", cli("run", reads).out)
    (tmp_path / "link.tsv").symlink_to(table)
    outcome = cli(command, table, tmp_path / "link.tsv")
    assert (outcome.code, outcome.out) == (2, "")
    assert "link.tsv: this file is given twice" in outcome.err


@pytest.mark.parametrize(
    ("command", "option"),
    [("run", "--contaminants"), ("batch", "--adapter"), ("train", "--negative")],
)
def test_a_second_value_does_not_replace_the_first(cli, command, option):
    outcome = cli(command, option, "first", option, "second")
    assert outcome.code == 2
    assert f"{option}: may be given only once" in outcome.err
