"""Cuts a stream into blocks of plain bytes, whatever its compression."""

import io
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

import deflate

from piscan.reads.faults import BadInput, naming_input
from piscan.reads.source import Source, Tap

# Calling a block gives its bytes. For BGZF that is when they are inflated, in the caller's thread.
Block = Callable[[], bytes]

BGZF_HEADER = struct.Struct("<4s6x6sH")
BGZF_MARKS = (b"\x1f\x8b\x08\x04", b"\x06\x00BC\x02\x00")
BGZF_MAX_INFLATED = 2**16
COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
SKIPPABLE_ZSTD_FRAME = b"\x50\x2a\x4d\x18"  # how pzstd's files begin


def ready(data: bytes) -> Block:
    return lambda: data


@contextmanager
def open_blocks(
    source: Source, size: int, copy: Callable[[memoryview], object] | None = None
) -> Iterator[Iterator[Block]]:
    """Any BadInput raised while the source is open gets its name. `copy` gets every raw byte."""
    with naming_input(source.name), source.open() as raw:
        yield blocks(io.BufferedReader(Tap(raw, source.name, copy=copy)), source.name, size)


def blocks(stream: IO[bytes], name: str, size: int) -> Iterator[Block]:
    """Blocks of about `size` bytes."""
    head = stream.read(BGZF_HEADER.size)
    if _is_bgzf(head, 0):
        yield from _bgzf_blocks(stream, name, head, size)
    else:
        yield from _stream_blocks(stream, name, head, size)


def _is_bgzf(data: bytes, at: int) -> bool:
    return (
        len(data) >= at + BGZF_HEADER.size and BGZF_HEADER.unpack_from(data, at)[:2] == BGZF_MARKS
    )


def _stream_blocks(stream: IO[bytes], name: str, head: bytes, size: int) -> Iterator[Block]:
    whole: IO[bytes] = io.BufferedReader(Tap(stream, name, head))
    if not head.startswith((*COMPRESSED, SKIPPABLE_ZSTD_FRAME)):
        yield from map(ready, iter(partial(whole.read, size), b""))
        return

    from xopen import xopen

    known = "zst" if head.startswith(SKIPPABLE_ZSTD_FRAME) else None
    plain = xopen(whole, "rb", threads=0, format=known)
    done = 0
    while True:
        place = f"between unpacked bytes {done:,} and {done + size:,}"
        try:
            data = plain.read(size)
        except EOFError as error:
            raise BadInput(f"the file is cut short, {place}") from error
        except Exception as error:  # each codec has classes of its own
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            raise BadInput(f"the compressed data is damaged, {place} ({error})") from error
        if not data:
            return
        done += len(data)
        yield ready(data)


def _bgzf_blocks(stream: IO[bytes], name: str, data: bytes, size: int) -> Iterator[Block]:
    members: list[tuple[int, memoryview]] = []
    offset = at = inflated = last_size = 0  # `data` starts at `offset` in the file
    while True:
        if len(data) - at < 2**16:  # the most that a member takes
            offset, at, data = offset + at, 0, data[at:] + stream.read(2**18)
        if not _is_bgzf(data, at):
            break
        end = at + BGZF_HEADER.unpack_from(data, at)[2] + 1
        if end > len(data):
            raise BadInput(f"the file is cut short, in the block at byte {offset + at:,}")
        last_size = int.from_bytes(data[end - 4 : end], "little")
        if last_size > BGZF_MAX_INFLATED or end < at + BGZF_HEADER.size + 8:
            raise _damaged(offset + at)
        members.append((offset + at, memoryview(data)[at:end]))
        inflated += max(last_size, end - at)
        at = end
        if inflated >= size:
            yield partial(_inflate, members)
            members, inflated = [], 0
    yield partial(_inflate, members)
    if last_size:
        problem = f"the file is cut short or damaged at byte {offset + at:,}"
        raise BadInput(f"{problem}: the block that marks its end is missing")
    if data.startswith(COMPRESSED[0], at):  # a plain gzip file was appended
        yield from _stream_blocks(stream, name, data[at:], size)
    elif at < len(data):
        raise _damaged(offset + at)


def _inflate(members: list[tuple[int, memoryview]]) -> bytes:
    parts = []
    for offset, member in members:
        try:
            parts.append(deflate.gzip_decompress(member))
        except (deflate.DeflateError, ValueError) as error:
            raise _damaged(offset) from error
    return b"".join(parts)


def _damaged(offset: int) -> BadInput:
    return BadInput(f"the block at byte {offset:,} is damaged or fails its checksum")
