"""A path or standard input, to bytes within the limits, and those to lines of text."""

import logging
import mmap
import re
import sys
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow
from xopen import xopen

from pcabench import bundled
from pcabench.messages import InputError, Note, printable, quoted, suggestion
from pcabench.tables import limits
from pcabench.tables.lines import Bytes, Lines

TEN_X_MATRIX = re.compile(r"(.*)matrix\.mtx(\.gz)?")
_KEEP_WHILE_MEASURING = 2**27
_SAMPLE_BYTES, _MOST_BYTES_TO_COPY = 2**20, 2**24
# It would print a complaint about a file that holds only a byte-order mark.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())
_EXTRAS = {"SPSS or Stata": "surveys", "h5ad": "h5ad"}


@dataclass
class Source:
    """The bytes of one input, as they are unpacked and decoded."""

    name: str
    stored: Bytes
    path: Path | None = None

    @property
    def content(self) -> bytes:
        """The bytes in memory, where a large file's were only mapped."""
        self.stored = self.stored[:]
        return self.stored

    def decompress(self) -> None:
        with damage_reported(self.name, "compressed"):
            self.unpack(lambda packed: xopen(packed, "rb", threads=0))

    def unpack(self, opener: Callable[[IO[bytes]], IO[bytes]]) -> None:
        """Replace the content by what `opener` reads from it, if that is within the limits."""
        kept, size = [], 0
        with opener(packed := pyarrow.BufferReader(self.stored)) as stream:
            if stream is packed:
                return
            # A large file is measured first, so that a huge one is refused in little memory.
            for chunk in limits.checked_chunks(self.name, stream.read):
                size += len(chunk)
                kept += [chunk] if size <= _KEEP_WHILE_MEASURING else []
        if size > _KEEP_WHILE_MEASURING:
            with opener(pyarrow.BufferReader(self.stored)) as stream:
                kept = [stream.read()]
        self.stored = b"".join(kept)

    def take_lines(self, encoding: str | None) -> tuple[Lines, list[Note]]:
        """The content as lines. It lets go of the bytes, in case they had to be copied."""
        content, self.stored, assumed = self.stored, b"", False
        # ASCII is UTF-8 as it stands, which spares a large table two copies.
        if encoding or np.frombuffer(content, np.uint8).max(initial=0) > 127:
            text, assumed = _decode(self.name, content[:], encoding)
            content = text.replace("\ufeff", "").encode(errors="replace")
        if content.find(b"\0") >= 0:
            raise InputError(
                f"{self.name} is binary, or text in an unusual encoding. Save it as CSV, or name "
                "its encoding with --encoding, such as utf-16-le."
            )
        if content.find(b"\r") >= 0:
            content = content[:].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        message = f"{self.name} is not UTF-8, so Windows-1252 was assumed. If its names look wrong,"
        message += " give --encoding: cp932 for Shift-JIS, gbk, euc-kr, ..."
        return Lines.split(content), [Note("text-format", message, cleans=True)] if assumed else []


def _decode(source: str, content: bytes, encoding: str | None) -> tuple[str, bool]:
    """The text, and whether its encoding had to be assumed."""
    if encoding is None:
        from bs4 import UnicodeDammit

        # Latin-1 fits any bytes, which keeps the library from guessing.
        decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252", "latin-1"])
        return decoded.unicode_markup or "", decoded.original_encoding in ("cp1252", "latin-1")
    try:
        return content.decode(encoding), False
    except UnicodeError:
        raise InputError(
            f"{source} is not {encoding} text. Change --encoding, or leave it out."
        ) from None


def open_source(location: str) -> Source:
    if location != "-":
        path = bundled.locate(location)
        return Source(printable(path.name), _read_file(path), path)
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("Nothing is piped to standard input. Try: cat table.csv | pcabench run -")
    name = "standard input"
    return Source(name, b"".join(limits.checked_chunks(name, sys.stdin.buffer.read)))


def _read_file(path: Path) -> Bytes:
    shown = printable(str(path))
    try:
        if path.is_dir():
            raise InputError(f"{shown} is a folder. Name the table inside it.")
        limits.check_bytes(shown, size := path.stat().st_size)
        with path.open("rb") as stream:
            if not path.is_file():
                return b"".join(limits.checked_chunks(shown, stream.read))
            # Cells are counted first only where a sample of the file says that they are many.
            sample = stream.read(_SAMPLE_BYTES) if size > limits.MAX_CELLS else b""
            if size * sum(map(sample.count, b",;|\t \n")) > limits.MAX_CELLS * len(sample):
                stream.seek(0)
                sum(map(len, limits.checked_chunks(shown, stream.read)))
            # Copying a large file into memory takes a sixth as long as parsing it.
            if size > _MOST_BYTES_TO_COPY:
                return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY)
        return path.read_bytes()
    except FileNotFoundError:
        nearby = [each.name for each in path.parent.glob("*")] + list(bundled.experiments())
        hint = suggestion(path.name, nearby, cutoff=0.75) or " Check the path."
        raise InputError(f"{shown}: no such file.{hint}") from None
    except OSError as error:
        raise InputError(f"Cannot read {shown}: {error.strerror}. Check the path.") from None


def refuse_foreign_format(source: str, content: Bytes) -> None:
    start = content[:512].removeprefix(b"\xef\xbb\xbf")
    foreign = tomllib.loads(Path(__file__).with_name("foreign.toml").read_text("utf-8"))
    for signature, name, fix in foreign["formats"]:
        if re.match(signature.encode(), start):
            raise InputError(f"{source} is {name}, and pcabench does not read that. {fix}.")


@contextmanager
def damage_reported(source: str, kind: str) -> Iterator[None]:
    """Report any error as damage, since the formats' libraries raise nearly every type."""
    try:
        yield
    except (InputError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # A panic in Rust is no Exception.
        if isinstance(error, ImportError) and kind in _EXTRAS:
            raise InputError(
                f"{source}: {kind} files need the extra pcabench[{_EXTRAS[kind]}]. Install "
                f"it with: pip install {str(error.name).partition('.')[0]}"
            ) from None
        raise InputError(
            f"{source} is a damaged {kind} file ({quoted(error)}). Save or copy it again."
        ) from error
