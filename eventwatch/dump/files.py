"""Walks files, stdin, folders and archives, and yields each file in them as a stream.

Nothing is unpacked to disk, and no link inside a folder or an archive is followed. An archive is known by its first
bytes, whatever its name.
"""

import bz2
import gzip
import io
import lzma
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

from eventwatch.model.errors import UserError

_HEAD = 4096
_CHUNK = 1 << 20
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
# zipfile raises RuntimeError for an encrypted file and for a method of compression that it lacks.
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)


@dataclass(frozen=True)
class Limits:
    files: int = 250_000
    unpacked_bytes: int = 16 << 30
    file_bytes: int = 256 << 20
    """For a file that has to be in memory whole: one of objects, or a zip inside an archive."""
    nesting: int = 8
    """Each archive and each compression counts, so a tar.gz is two."""


class Given(NamedTuple):
    """A path, or something that can be read only once, such as stdin."""

    name: str
    pipe: IO[bytes] | None = None


class File(NamedTuple):
    path: str
    """With slashes. An archive is a folder in it."""
    head: bytes
    stream: IO[bytes]
    """All of the file, head included. It can be read only until the next file is taken."""
    on_disk: Path | None


class Damaged(OSError):
    """A file or archive that cannot be read to its end."""


def size_in_words(size: int) -> str:
    for unit, shift in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if size >> shift:
            return f"{size >> shift} {unit}"
    return f"{size} bytes"


class _Peeked(io.RawIOBase):
    """A stream whose head has been read, as if it had not. `count` is told of all bytes that pass."""

    def __init__(self, head: bytes, rest: IO[bytes], count: Callable[[int], None]) -> None:
        self._head, self._rest, self._count = head, rest, count

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data, self._head = self._head[: len(buffer)], self._head[len(buffer) :]
        try:
            data = data or self._rest.read(len(buffer))
        except _DAMAGE as error:
            raise Damaged(_cause(error)) from None
        buffer[: len(data)] = data
        self._count(len(data))
        return len(data)


def rejoined(head: bytes, rest: IO[bytes], count: Callable[[int], None] = lambda _: None) -> IO[bytes]:
    return io.BufferedReader(_Peeked(head, rest, count))


class _Header(tarfile.TarInfo):
    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Self:
        header = super().frombuf(buf, encoding, errors)
        # tarfile reads long names and extended headers into memory, at whatever size they state.
        if header.size < 0 or (header.size > _CHUNK and not header.isreg()):
            raise tarfile.ReadError("a header has an impossible size")
        return header


class Walk:
    def __init__(self, limits: Limits, take: Callable[[File], None], damaged: Callable[[str, str], None]) -> None:
        """`take` is given each file, and `damaged` the path and the cause of each that breaks off."""
        self.files = 0
        self.unpacked = 0
        self._limits = limits
        self._take = take
        self._damaged = damaged
        self._given = ""

    def through(self, given: Given) -> None:
        self._given = given.name
        if given.pipe:
            self.open(given.name, given.pipe)
            return
        # The folders above a path say whose log it is, or which namespace a list is of.
        path = Path(os.path.abspath(given.name))  # noqa: PTH100 - resolve() would replace a link's name with its target's
        try:
            if path.is_dir():
                self._folder(path)
            else:
                self._file(path)
        except OSError as error:
            raise UserError(f"cannot read {given.name}: {_cause(error)}") from None

    def whole(self, file: File) -> bytes:
        """The file's bytes, within the limit for one file."""
        most, data = self._limits.file_bytes, io.BytesIO()
        while chunk := file.stream.read(_CHUNK):
            if data.tell() + len(chunk) > most:
                raise UserError(
                    f"{file.path} is larger than {size_in_words(most)}, the limit for one file: "
                    "unpack it or split it by namespace, or leave it out"
                )
            data.write(chunk)
        return data.getvalue()

    def _folder(self, top: Path) -> None:
        folders = [top]
        while folders:
            folder = folders.pop()
            for path in sorted(folder.iterdir()):
                try:
                    mode = path.lstat().st_mode
                    if stat.S_ISDIR(mode):
                        os.scandir(path).close()  # One that may not be read is skipped here, with its name.
                        folders.append(path)
                    elif stat.S_ISREG(mode):
                        self._file(path)
                except OSError as error:
                    self._damaged(path.as_posix(), _cause(error))

    def _file(self, path: Path) -> None:
        with path.open("rb") as stream:
            self.open(path.as_posix(), stream, on_disk=path)

    def open(self, path: str, stream: IO[bytes], depth: int = 0, on_disk: Path | None = None) -> None:
        self._count_file()
        try:
            head = stream.read(_HEAD)
            self._unpack(File(path, head, rejoined(head, stream, self._count_bytes), on_disk), depth)
        except _DAMAGE as error:
            self._damaged(path, _cause(error))

    def _unpack(self, file: File, depth: int) -> None:
        decompress = next((opener for magic, opener in _DECOMPRESSORS.items() if file.head.startswith(magic)), None)
        is_tar, is_zip = file.head[257:262] == b"ustar", file.head.startswith(b"PK\x03\x04")
        if not (decompress or is_tar or is_zip):
            self._take(file)
            return
        if depth >= self._limits.nesting:
            raise UserError(f"{self._given} has archives nested more than {self._limits.nesting} deep: unpack it first")
        if decompress:
            self.files -= 1
            stem, dot, suffix = file.path.rpartition(".")
            self.open(stem if dot and suffix in ("gz", "xz", "bz2") else file.path, decompress(file.stream), depth + 1)
            return
        for name, member in self._tar(file) if is_tar else self._zip(file):
            self.open(f"{file.path}/{name.removeprefix('./')}", member, depth + 1)

    def _tar(self, file: File) -> Iterator[tuple[str, IO[bytes]]]:
        with tarfile.open(fileobj=file.stream, mode="r|", tarinfo=_Header) as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # It would keep every header.
                self._expect(member.size, 0)
                if member.isreg() and not member.issparse() and (stream := archive.extractfile(member)):
                    before = self.unpacked
                    yield member.name, stream
                    # These bytes are counted once, as the archive's own.
                    self.unpacked = min(self.unpacked, before + member.size)
                else:
                    self._count_file()

    def _zip(self, file: File) -> Iterator[tuple[str, IO[bytes]]]:
        with zipfile.ZipFile(file.on_disk or io.BytesIO(self.whole(file))) as archive:
            members = archive.infolist()
            self._expect(sum(member.file_size for member in members), len(members))
            for member in members:
                if not member.is_dir() and not stat.S_ISLNK(member.external_attr >> 16):
                    with archive.open(member) as stream:
                        yield member.filename.replace("\\", "/"), stream

    def _count_file(self) -> None:
        self.files += 1
        self._expect(0, 0)

    def _count_bytes(self, size: int) -> None:
        self.unpacked += size
        self._expect(0, 0)

    def _expect(self, size: int, files: int) -> None:
        """Refuses as soon as an archive says that it holds too much."""
        limits, remedy = self._limits, "give --from only the folders of the namespaces that matter"
        if self.files + files > limits.files:
            raise UserError(f"{self._given} goes past the limit of {limits.files:,} files: {remedy}")
        if self.unpacked + size > limits.unpacked_bytes:
            most = size_in_words(limits.unpacked_bytes)
            raise UserError(f"{self._given} goes past the limit of {most} unpacked: {remedy}")


def _cause(error: BaseException) -> str:
    return getattr(error, "strerror", None) or str(error)
