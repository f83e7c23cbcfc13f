"""The container of every model file: NumPy's .npz, holding plain arrays and a JSON header."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.lib.format import read_array

from piscan.errors import PiscanError
from piscan.files import StrPath, output_file

Header = dict[str, Any]
Arrays = dict[str, np.ndarray]
MAX_BYTES = 2**30


def save_archive(
    path: StrPath, kind: str, version: int, header: Header, arrays: Mapping[str, np.ndarray]
) -> None:
    text = json.dumps({"format": kind, "version": version, **header}, allow_nan=False)
    members: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
    with output_file(path) as file:
        np.savez_compressed(file, **members)


@contextmanager
def open_archive(path: StrPath, kind: str, version: int) -> Iterator[tuple[Header, Arrays]]:
    """Yield the contents. A missing or misshapen entry met in the block is reported as damage."""
    try:
        with zipfile.ZipFile(path) as npz:
            if sum(member.file_size for member in npz.infolist()) > MAX_BYTES:
                raise PiscanError(f"{path}: a model may unpack to at most 1 GiB")
            arrays = {
                name.removesuffix(".npy"): read_array(npz.open(name), allow_pickle=False)
                for name in npz.namelist()
            }
        header = json.loads(arrays.pop("header").tobytes())
        if header["format"] != kind:
            raise PiscanError(f"{path}: this is a {header['format']}, not a {kind}")
        if header["version"] > version:
            raise PiscanError(f"{path}: format version {header['version']} needs a newer piscan")
        yield header, arrays
    except (
        AttributeError,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise PiscanError(f"{path}: not a {kind}, or a damaged one ({error})") from error
