"""Every command beside a peer measured in the same run. Needs samtools, seqkit and R's glmnet.

python benchmarks/speed.py FOLDER [--large] [--only WORD]
"""

import argparse
import subprocess
import sys
from functools import cache, partial
from pathlib import Path

from inputs import library, reference
from measure import heading, python, row, seconds
from piscan.reads.kits import TRUSEQ

PYSAM_LOOP = """
import collections, sys, pysam
with pysam.AlignmentFile(sys.argv[1], check_sq=False, threads=int(sys.argv[2])) as file:
    collections.Counter(read.query_sequence for read in file.fetch(until_eof=True))
"""
API = "import sys, piscan; piscan.scan(sys.argv[1])"
SKLEARN_FIT = """
import sys, piscan
from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import SVC
from piscan.scoring.model import load_model
classes = [open(path).read().split()[1::2] for path in sys.argv[1:]]
labels = [number for number, sequences in enumerate(classes) for _ in sequences]
for setting in (member.setting for member in load_model("paper").first.members):
    vectors = piscan.PseKNC(**vars(setting.composition)).fit_transform(sum(classes, []))
    svm = SVC(C=setting.cost, gamma=setting.gamma)
    CalibratedClassifierCV(svm, ensemble=False).fit(vectors, labels)
"""


def scans(folder, reads, share, cores, everything):
    """(what, our command, the peer, its command)"""

    def file(kind):
        return library(folder, reads, share, kind)

    def run(kind, options="", output="calls.tsv"):
        return f"piscan run {file(kind)} -o {folder / output} {options}"

    def count(kind, options=""):
        return "samtools view -c", f"samtools view -c -@{cores} {options} {file(kind)}"

    def rmdup(kind):
        return "seqkit rmdup -s", f"seqkit rmdup -j {cores} -s {file(kind)} -o {folder / 'peer.fq'}"

    default = ("the default run", run("bam"))
    yield "BAM", run("bam"), "pysam loop", python(PYSAM_LOOP, file("bam"), 1)
    yield "BAM", run("bam"), *count("bam")
    yield "FASTQ.gz", run("fastq.gz"), *rmdup("fastq.gz")
    if not everything:
        return
    raw, genome = file("raw.fastq.gz"), reference(folder)
    cutadapt = f"cutadapt -j {cores} -a {TRUSEQ} {raw} -o {folder / 'peer.fq'}"
    yield "unaligned BAM", run("unaligned.bam"), *count("unaligned.bam")
    for what, kind in (("sorted CRAM", "sorted.cram"), ("unsorted CRAM", "cram")):
        yield what, run(kind, f"--reference {genome}"), *count(kind, f"-T {genome}")
    yield "FASTA", run("fasta"), *rmdup("fasta")
    yield "raw FASTQ.gz", run("raw.fastq.gz"), "cutadapt", cutadapt
    yield "raw FASTQ.gz", run("raw.fastq.gz"), "the run on trimmed reads", run("fastq.gz")
    yield "--model paper", run("bam", "--model paper"), *default
    yield "--per-read", run("bam", "--per-read"), *default
    yield "-o calls.tsv.gz", run("bam", output="calls.tsv.gz"), *default
    yield "--summary", run("bam", f"--summary {folder / 'summary.json'}"), *default
    yield "--report", run("bam", f"--report {folder / 'report.html'}"), *default
    yield "piscan.scan", python(API, file("bam")), *default
    features = f"piscan features {file('fasta')} -o /dev/null"
    yield "features", features, "seqkit fx2tab", f"seqkit fx2tab -j {cores} -g {file('fasta')}"

    lanes = [folder / "lane1.tsv", folder / "lane2.tsv"]
    seconds(f"{run('bam', output='lane1.tsv')} && cp {lanes[0]} {lanes[1]}", cores)
    merge = f"piscan merge {lanes[0]} {lanes[1]} -o {folder / 'calls.tsv'}"
    sort = f"LC_ALL=C sort -S 2G --parallel {cores} -k2,2 {lanes[0]} {lanes[1]}"
    yield "merge of two", merge, "sort", sort
    sheet, results = folder / "samples.tsv", folder / "batch"
    sheet.write_text("sample\tpath\n" + "".join(f"s{i}\t{file('bam')}\n" for i in range(4)))
    batch = f"rm -rf {results} && piscan batch {sheet} -o {results}"
    documents = f"--summary {folder / 'summary.json'} --report {folder / 'report.html'}"
    same_files = " && ".join([run("bam", documents, "calls.tsv.gz")] * 4)
    yield "batch of four", batch, "four runs that write the same files", same_files


def start_up(folder):
    numpy = ("import numpy", python("import numpy"))
    for kind in ("bam", "raw.fastq.gz"):
        small = library(folder, 100, 0.8, kind)
        yield kind, f"piscan run {small} -o {folder / 'calls.tsv'}", *numpy


def training(folder):
    positive, negative = library(folder, 1000, 1.0, "fasta"), folder / "negative.fa"
    negative.write_text(library(folder, 1001, 1.0, "fasta").read_text().replace("\nT", "\nGC"))
    for recipe in ("paper", "default"):
        command = f"piscan train --positive {positive} --negative {negative} --recipe {recipe}"
        peer = ("the paper's SVCs in scikit-learn", python(SKLEARN_FIT, positive, negative))
        yield f"train --recipe {recipe}", f"{command} -o {folder / 'model.npz'}", *peer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the inputs, which later runs reuse")
    parser.add_argument("--large", action="store_true", help="add 50 million reads")
    parser.add_argument("--only", default="", help="rows whose first three cells hold this text")
    args = parser.parse_args()
    folder = args.folder.resolve()

    cases = [("100", 2, start_up(folder)), ("2,001", 2, training(folder))]
    sizes = [(5, 0.25, 2, True), (5, 0.25, 1, False), (5, 0.01, 2, False), (5, 0.9, 2, False)]
    for millions, share, cores, everything in sizes + [(50, 0.25, 2, False)] * args.large:
        jobs = scans(folder, millions * 10**6, share, cores, everything)
        cases.append((f"{millions} M, {share:.0%} distinct", cores, jobs))

    timed = cache(partial(seconds, repeats=10, enough=10))
    heading("reads", "cores", "piscan", "seconds", "peer", "seconds", "ratio")
    for reads, cores, jobs in cases:
        for what, ours, peer, theirs in jobs:
            if args.only in f"{reads} | {cores} | {what}":
                own, other = timed(ours, cores), timed(theirs, cores)
                row(reads, cores, what, own, peer, other, own / other)
    if not args.only:
        subprocess.run([sys.executable, Path(__file__).with_name("crf.py")], check=True)


if __name__ == "__main__":
    main()
