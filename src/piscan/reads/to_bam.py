"""A script: SAM or CRAM on standard input becomes uncompressed BAM on standard output."""

import sys

import pysam

# Every field but mates, mapping quality and base qualities, which CRAM then need not decode.
CRAM_OPTIONS = ["required_fields=0x1a2f", "decode_md=0"]


def main(reference: str | None = None) -> None:
    done = None
    try:
        with pysam.AlignmentFile(
            "-", reference_filename=reference, check_sq=False, ignore_truncation=True
        ) as source:
            if source.is_cram:
                source.add_hts_options(CRAM_OPTIONS)
            with pysam.AlignmentFile("-", "wbu", template=source) as bam:
                done = 0
                for record in source.fetch(until_eof=True):
                    bam.write(record)
                    done += 1
    except (OSError, ValueError, NotImplementedError):
        sys.exit("the header" if done is None else f"record {done + 1:,}")


if __name__ == "__main__":
    main(*sys.argv[1:])
