"""Saving and loading. A file is a zip of `format.json`, `model.json`, and a pool of numbers for each type."""

import hashlib
import json
import os
import secrets
import shutil
import zipfile
from collections.abc import Mapping
from pathlib import Path

from crossfn.learning.model import Model
from crossfn.storage.arrays import Pools
from crossfn.storage.codec import Encoder, decode
from crossfn.storage.kinds import VERSION

FORMAT = "crossfn.Model"
HEADER, RECORDS, POOLS = "format.json", "model.json", "arrays/"
MOST_BYTES = {HEADER: 2**12, RECORDS: 2**28, "all": 2**32}  # unpacked


class _Refused(ValueError):
    """A file that is not damaged, and still cannot be read."""


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a fitted model as data, which every later release can `load`. A failure leaves `path` as it was.

    >>> import tempfile
    >>> model = cf.linear(0).fit(cf.Task(np.arange(3.0), [1.0, 3.0, 5.0]))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cf.save(model, f"{folder}/line.crossfn")
    ...     cf.load(f"{folder}/line.crossfn").predict([3.0]).round(6).tolist()
    [7.0]
    """
    if not isinstance(model, Model):
        raise TypeError(
            f"save() takes a fitted model, and then a path, and got a {type(model).__name__}. Pass learner.fit(task), "
            "the .model of a CrossFit, or the .model_ of a scikit-learn wrapper."
        )
    encoder = Encoder()
    encoder.encode(model)
    members = {RECORDS: json.dumps(encoder.records, allow_nan=False, separators=(",", ":")).encode()}
    members |= {POOLS + name: data for name, data in encoder.pools.stored()}
    _check_sizes({name: len(data) for name, data in members.items()})
    header = {"format": FORMAT, "version": VERSION, "sha256": checksum(members)}
    _write_atomically(Path(path).resolve(), {HEADER: json.dumps(header).encode(), **members})


def _write_atomically(path: Path, members: Mapping[str, bytes]) -> None:
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {str(path.parent)!r}. Make it, or pass another path.")
    if path.is_dir():
        raise IsADirectoryError(f"{str(path)!r} is a folder. Pass the name of a file in it.")
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            if path.exists():  # which may have been kept from other users
                shutil.copymode(path, partial)
            with zipfile.ZipFile(file, "w") as archive:
                for name, data in members.items():  # with no date, so that equal models give equal files
                    archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 4)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def checksum(members: Mapping[str, bytes]) -> str:
    digests = [f"{name} {hashlib.sha256(members[name]).hexdigest()}" for name in sorted(members)]
    return hashlib.sha256("\n".join(digests).encode()).hexdigest()


def load(path: str | os.PathLike[str]) -> Model:
    """The model that `save` wrote. Loading runs no code from the file, and unpickles nothing.

    >>> cf.load(cf.__file__)
    Traceback (most recent call last):
    ValueError: '...' is damaged, or is no saved model: File is not a zip file. ...
    """
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(archive)
        except (_Refused, ImportError):
            raise
        except Exception as error:  # zip, zlib, JSON, numpy, pandas and the boosters each have their own
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(
                f"{str(path)!r} is damaged, or is no saved model: {cause}. Restore it, or save the model again. "
                "For a treatment's JSON, use Treatment.from_json."
            ) from error


def _read(archive: zipfile.ZipFile) -> Model:
    sizes = {member.filename: member.file_size for member in archive.infolist() if not member.is_dir()}
    _check_sizes(sizes)
    header = json.loads(_member(archive, HEADER))
    if header["format"] != FORMAT or header["version"] not in range(1, 2**16):
        raise ValueError("it has another format")
    if header["version"] > VERSION:
        raise _Refused(
            f"The model has format version {header['version']}, which is newer than this crossfn reads ({VERSION}). "
            "Upgrade crossfn."
        )
    members = {name: _member(archive, name) for name in sizes if name == RECORDS or name.startswith(POOLS)}
    if checksum(members) != header["sha256"]:
        raise ValueError("its content does not match its checksum")
    records = json.loads(members.pop(RECORDS))
    model = decode(records, Pools({name.removeprefix(POOLS): data for name, data in members.items()}))
    if not isinstance(model, Model):
        raise ValueError("it holds no model")
    return model


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    """No more than it says that it holds, however much its bytes would unpack to."""
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is compressed in another way")
    with archive.open(member) as stream:
        return stream.read(member.file_size)


def _check_sizes(sizes: Mapping[str, int]) -> None:
    for name, size in {**sizes, "all": sum(sizes.values())}.items():
        if size > MOST_BYTES.get(name, size):
            raise _Refused(
                f"The model is too large: {name!r} is {size:,} bytes unpacked, and the limit is {MOST_BYTES[name]:,}. "
                "Use fewer or smaller trees, or fewer levels."
            )
