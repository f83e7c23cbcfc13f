"""The default model on real libraries that it was not trained on."""

import numpy as np
import pytest

import piscan
from piscan.training import libraries
from piscan.training.pretrained import benchmark


def share_called(calls, among):
    return np.average(calls["call"][among] == "piRNA", weights=calls["count"][among])


@pytest.mark.parametrize("name", libraries.CONTROLS)
def test_controls_have_next_to_no_pirna(data, name):
    calls = libraries.scan(data, name)
    assert share_called(calls, calls["call"] != "unscored") <= 0.005


@pytest.mark.parametrize("name", libraries.RICH)
def test_rich_libraries_keep_their_pirnas(data, name):
    calls = libraries.scan(data, name)
    sized = (calls["length"] >= 23) & (calls["length"] <= 34)
    assert share_called(calls, sized & (calls["reason"] == "model")) >= 0.85


def test_the_screen_spares_database_pirnas(data):
    for path in [*data.glob("labelled/*/*_posi.fa"), *data.glob("labelled/*/*inst_*.fa")]:
        calls = piscan.scan(path, kit="none", counts="none")
        scored = calls["call"] != "unscored"
        assert np.mean(calls["reason"][scored] != "model") <= 0.03


def test_a_short_list_of_known_pirnas_is_called_pirna(data):
    known = benchmark(data).tasks()[1].sequences.to_strings()[::20]
    assert np.mean(piscan.classify(known)["call"] == "piRNA") >= 0.85


def test_pirnas_are_told_from_as_many_fragments_of_their_length(data):
    task = benchmark(data).tasks()[0]
    calls = piscan.classify(task.sequences.to_strings())
    assert np.mean((calls["call"] == "piRNA") == task.truth) >= 0.82


def test_the_closing_summary_does_not_take_trna_halves_for_pirnas(cli, tmp_path):
    (tmp_path / "reads.fa").write_text(">seq_1_x1000000\nTCCCTGGTGGTCTAGTGGTTAGGATTCGGCGC\n")
    outcome = cli("run", tmp_path / "reads.fa")
    assert "\t1000000\tnon-piRNA\ttRNA\t" in outcome.out
    assert "0.0% piRNA, 100.0% tRNA" in outcome.err
    assert "prior: neutral" in outcome.err
    assert "piRNA-rich" not in outcome.err
