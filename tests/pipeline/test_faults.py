"""Each fault ends the run with the right code, and leaves no output, file or process behind."""

import fcntl
import gzip
import os
import pty
import resource
import signal
import struct
import subprocess
import termios
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import piscan
from builders import PISCAN, bam, fastq, sam_line, saved, small_rnas

BGZF_END_BYTES = 28
TIMEOUT = 120


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Enough distinct sequences for several chunks and for worker processes."""
    return saved(
        tmp_path_factory.mktemp("faults") / "reads.fq", fastq(small_rnas(120_000, 300_000))
    )


@pytest.fixture
def old_output(tmp_path):
    """An earlier result, alone in the folder that is also for temporary files."""
    (folder := tmp_path / "out").mkdir()
    yield saved(folder / "calls.tsv", "old")
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"calls.tsv": "old"}


def processes_in(group):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, own_group = stat.read_text().rpartition(")")[2].split()[:3]
            if int(own_group) == group and state != "Z":
                found.append(int(stat.parent.name))
    return found


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextmanager
def started(*arguments, **options):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [*PISCAN, "run", *map(str, arguments)]
    with subprocess.Popen(command, start_new_session=True, **pipes | options) as process:
        try:
            yield process
            wait_until(lambda: not processes_in(process.pid))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def one_line(process, feed=None):
    _, errors = process.communicate(feed, TIMEOUT)
    assert errors.count(b"\n") == 1, errors
    return process.returncode, errors.decode()


def damaged_files(tmp_path):
    reads = small_rnas(3000, 3000)
    whole = bam(
        tmp_path / "a.bam", (sam_line(f"r{i}", 0, s) for i, s in enumerate(reads))
    ).read_bytes()
    gzipped = gzip.compress(fastq(reads))
    yield gzipped[:-12], "cut short"
    yield gzipped[:-8] + bytes(4) + gzipped[-4:], "damaged"
    yield whole[:-BGZF_END_BYTES], "the block that marks its end is missing"
    yield whole[:-1000], "cut short"
    yield whole[: -BGZF_END_BYTES - 8] + bytes(4) + whole[-BGZF_END_BYTES - 4 :], "checksum"
    yield gzip.decompress(whole)[:-5], "record 3,000: the file ends in the middle"
    yield b"BAM\1\xff\xff\xff\x7f", "larger than the limit"


def test_damaged_files_and_pipes(cli, tmp_path, old_output):
    for content, message in damaged_files(tmp_path):
        outcome = cli("run", saved(tmp_path / "bad", content), "-o", old_output)
        assert (outcome.code, outcome.err.count("\n")) == (1, 1)
        assert message in outcome.err
        with started("-", "-o", old_output) as process:
            code, line = one_line(process, content)
        assert code == 1
        assert "standard input: " in line and message in line


def test_a_bad_record_in_a_late_chunk(cli, large, tmp_path, old_output):
    path = saved(tmp_path / "bad.fq", large.read_bytes().replace(b"@r110000\n", b"@r110000\n!"))
    outcome = cli("run", path, "--threads", 4, "-o", old_output)
    assert outcome.code == 1
    assert "record 110,001, line 440,005" in outcome.err


def test_a_full_disk(cli, large, old_output):
    assert "/dev/full: No space left" in cli("run", large, "-o", "/dev/full").err

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))

    with started(large, "-o", old_output, "--threads", 2, preexec_fn=limit) as process:
        assert one_line(process) == (1, f"piscan: error: {old_output}: File too large\n")


@contextmanager
def stalled_on_output(large):
    """A run whose workers are up and whose reader has stopped reading."""
    with started(large, "--threads", 2, "--memory", "2G") as process:
        process.stdout.read(1)
        assert len(processes_in(process.pid)) == 3
        yield process


def test_workers_start_before_the_input_fills_memory():
    with started("-", "--threads", 2, "--memory", "2G") as process:
        process.stdin.write(b">r\nACGT\n" * 2**16)  # more than a pipe holds, so reading has begun
        process.stdin.flush()
        assert len(processes_in(process.pid)) == 3
        process.communicate()


def test_a_small_file_starts_no_worker(tmp_path):
    small = saved(tmp_path / "reads.fq", fastq(small_rnas(4000, 10**5)))
    with started(small, "--threads", 2, "--memory", "2G") as process:
        process.stdout.read(1)
        assert processes_in(process.pid) == [process.pid]
        process.communicate()


def test_a_few_sequences_in_memory_start_no_worker(monkeypatch):
    monkeypatch.setattr(os, "fork", lambda: pytest.fail("forked"))
    assert len(piscan.classify(small_rnas(5, 10**5), threads=2)["call"]) == 5


def test_a_killed_worker(large):
    with stalled_on_output(large) as process:
        os.kill(min(set(processes_in(process.pid)) - {process.pid}), signal.SIGKILL)
        code, line = one_line(process)
    assert code == 1
    assert "worker was killed" in line


def test_workers_end_with_a_killed_parent(large):
    with stalled_on_output(large) as process:
        process.kill()
        assert process.wait(TIMEOUT) == -signal.SIGKILL


def test_a_closed_pipe_ends_the_run_quietly(large):
    with stalled_on_output(large) as process:
        process.stdout.close()
        assert (process.wait(TIMEOUT), process.stderr.read()) == (1, b"")


def test_ctrl_c_while_the_output_is_stalled(large):
    with stalled_on_output(large) as process:
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(TIMEOUT) == 130
        assert process.stderr.read() == b"piscan: error: interrupted\n"


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
@pytest.mark.parametrize(("kind", "threads"), [("FASTQ", 1), ("FASTQ", 3), ("SAM", 2)])
def test_a_signal_while_the_input_is_stalled(large, old_output, number, code, kind, threads):
    sam = "".join(f"{sam_line(i, 4, 'ACGT' * 7)}\n" for i in range(70_000)).encode()
    arguments = ["--per-read", "--threads", threads, "--tmp-dir", old_output.parent]
    with started("-", "-o", old_output, *arguments) as process:
        process.stdin.write(large.read_bytes() if kind == "FASTQ" else sam)
        process.stdin.flush()
        process.send_signal(number)
        assert process.wait(TIMEOUT) == code
        assert process.stderr.read().count(b"\n") == 1


def test_an_output_that_is_an_input_is_refused(cli, old_output):
    outcome = cli("run", old_output, "-o", old_output.parent / "." / "calls.tsv")
    assert outcome.code == 2
    assert "also an input" in outcome.err


def test_a_missing_lane_is_named_before_any_is_read(tmp_path):
    with started("-", tmp_path / "lane2.fq") as process:
        assert process.wait(TIMEOUT) == 1
        assert b"lane2.fq: No such file" in process.stderr.read()


def test_one_cpu_means_one_process_and_one_thread(large):
    def pin():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    slurm = {"env": os.environ | {"SLURM_CPUS_PER_TASK": "1"}}
    for limit in ({"preexec_fn": pin}, slurm):
        with started(large, **limit) as process:
            process.stdout.read(1)
            assert processes_in(process.pid) == [process.pid]
            assert len(list(Path(f"/proc/{process.pid}/task").iterdir())) == 1
            process.communicate()


def test_a_terminal_gets_a_bar(large):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    with started(large, "-o", os.devnull, stderr=theirs) as process:
        assert process.wait(TIMEOUT) == 0
    assert b"scoring:" in os.read(ours, 2**16)
    os.close(ours)
    os.close(theirs)
