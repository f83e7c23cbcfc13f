import pytest

from piscan.crf.design import read_samples
from piscan.crf.times import read_times
from piscan.errors import PiscanError


def read(tmp_path, rows, **options):
    (tmp_path / "s.txt").write_text("sample condition time\n" + rows.replace(", ", "\n"))
    return read_samples(tmp_path / "s.txt", **options)


def grouped(samples):
    return [["".join(samples.names[i] for i in group) for group in c] for c in samples.groups]


@pytest.mark.parametrize(
    ("cells", "heading", "hours", "unit"),
    [
        ("0|6|1e1|0,5", "time", [0, 6, 10, 0.5], ""),
        ("0|6|12h|1d", "time", [0, 6, 12, 24], "h"),
        ("0|6|1d", "time", [0, 6, 24], "h"),
        ("0h|30 min|1.5 Hours|2dpi", "time", [0, 0.5, 1.5, 48], "min"),
        ("T0|t30|2h", "Time (min)", [0, 0.5, 2], "min"),
        ("day 1|D2|1wk", "time", [24, 48, 168], "d"),
    ],
)
def test_times(cells, heading, hours, unit):
    assert read_times("s", dict(enumerate(cells.split("|"))), heading) == (
        [3600 * h for h in hours],
        unit,
    )


@pytest.mark.parametrize("cells", ["0|30|2h", "0|1|2d", "15min|30|1d", "0|late", "0|6x", "0|nan"])
def test_doubtful_times_are_refused_with_their_line(cells):
    with pytest.raises(PiscanError, match="line 1: "):
        read_times("s", dict(enumerate(cells.split("|"))), "time")


def test_times_are_ordered_by_value_and_replicates_grouped(tmp_path):
    samples = read(tmp_path, "a Mock 1d, b x 24h, c mock 6h, d X 6, e mock 0, f x 0, g x 1d")
    assert samples.design.conditions == ("x", "Mock")
    assert samples.design.time_names == ["0 h", "6 h", "24 h"]
    assert grouped(samples) == [["f", "d", "bg"], ["e", "c", "a"]]


@pytest.mark.parametrize("start", ["a shared 0", "a control 0", "a x 0", "a x 0, a control 0"])
def test_time_0_may_be_shared(tmp_path, start):
    assert grouped(read(tmp_path, f"{start}, b x 1, c control 1")) == [["a", "b"], ["a", "c"]]


def test_time_0_may_be_absent(tmp_path):
    samples = read(tmp_path, "a x 2, b x 5, c y 2, d y 5", treatment="Y")
    assert grouped(samples) == [["c", "d"], ["a", "b"]]


def test_two_of_several_conditions(tmp_path):
    samples = read(tmp_path, "a x 0, b x 1, c y 0, d y 1, e z 0, f z 9", treatment="y", control="x")
    assert grouped(samples) == [["c", "d"], ["a", "b"]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a wt 0, b wt 1, c mut 0, d mut 1", "'wt', 'mut' with --treatment"),
        ("a x 0, b x 1, c mock 0, d mock 1, e z 0, f z 1", "--treatment and --control"),
        ("a x 0, b x 1, c mock 0, d mock 2", "'x' has no sample at time 2"),
        ("a x 1, b x 2, c mock 2", "'mock' has no sample at time 1"),
        ("a x 0, b x 1, c mock 0, b mock 1", "'b' is on lines 3 and 5"),
        ("a x 0, b x 1, c mock 0, d mock 1, e mok 0", "samples of 'mok'"),
        ("a x 0, b x 1", "needs two conditions"),
        ("a x 0, b x", "line 3 has no time"),
    ],
)
def test_bad_designs_are_explained(tmp_path, rows, message):
    with pytest.raises(PiscanError, match=message):
        read(tmp_path, rows)
