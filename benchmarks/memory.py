"""Time, memory and scratch space under --memory. Needs samtools, and 40 GB of disk for --large.

python benchmarks/memory.py FOLDER [--large]
"""

import argparse
import subprocess
from pathlib import Path

from inputs import library
from measure import footprint, heading, row, seconds

CORES = 2
MODES = {
    "calls": "piscan run {input} {options}",
    "--per-read": "piscan run {input} --per-read {options}",
    "--per-read, piped": "cat {input} | piscan run - --per-read {options}",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the inputs, which later runs reuse")
    parser.add_argument("--large", action="store_true", help="add 10 and 100 million reads")
    args = parser.parse_args()
    folder = args.folder.resolve()
    scratch, output = folder / "scratch", folder / "calls.tsv"
    scratch.mkdir(parents=True, exist_ok=True)

    heading("reads", "distinct", "output", "--memory", "seconds", "peak MiB", "scratch MiB")
    for millions, limit in [(5, "200M")] + [(10, "1G"), (100, "1G")] * args.large:
        path = library(folder, millions * 10**6, 0.25, "bam")
        checksums = {}
        for mode, command in MODES.items():
            for memory in [limit] if "piped" in mode else ["16G", limit]:
                options = f"--threads {CORES} --memory {memory} --tmp-dir {scratch} -o {output}"
                line = command.format(input=path, options=options)
                peak, disk = footprint(line, scratch)
                checksum = subprocess.check_output(["cksum", output])
                output.unlink()
                time = seconds(line, CORES)
                output.unlink()
                assert checksums.setdefault(mode == "calls", checksum) == checksum, "outputs differ"
                row(
                    f"{millions} M",
                    f"{millions / 4:g} M",
                    mode,
                    memory,
                    time,
                    peak >> 20,
                    disk >> 20,
                )


if __name__ == "__main__":
    main()
