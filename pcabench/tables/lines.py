"""The lines of a text, as places in its bytes, so that a large table never becomes strings."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from mmap import mmap

import numpy as np

from pcabench.arrays import Bools, Ints, row_blocks
from pcabench.threads import thread_pool

Bytes = bytes | mmap
# A block stays in the processor's cache.
_BYTES_PER_BLOCK = 2**20


@dataclass
class Lines:
    """Spans of UTF-8 text, without their line ends."""

    content: Bytes
    starts: Ints
    stops: Ints

    @classmethod
    def split(cls, content: Bytes) -> "Lines":
        blocks = row_blocks(np.frombuffer(content, np.uint8), _BYTES_PER_BLOCK)
        with thread_pool(None) as pool:
            ends = pool.map(lambda x: x[0].start + np.flatnonzero(x[1] == ord("\n")), blocks)
            stops = np.concatenate([*ends, [len(content)]])
        return cls(content, np.append(0, stops[:-1] + 1), stops)

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Lines":
        encoded = [text.encode(errors="replace") for text in texts]
        edges = np.cumsum([0, *(len(each) + 1 for each in encoded)])
        return cls(b"\n".join([*encoded, b""]), edges[:-1], edges[1:] - 1)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: int) -> str:
        return self.content[self.starts[index] : self.stops[index]].decode()

    def __setitem__(self, index: int, text: str) -> None:
        """This copies the content, so change few lines."""
        self.starts[index] = len(self.content)
        self.content = self.content[:] + text.encode()
        self.stops[index] = len(self.content)

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(len(self)))

    def select(self, rows: Ints | Bools) -> "Lines":
        return Lines(self.content, self.starts[rows], self.stops[rows])

    def joined(self) -> bytes:
        """These lines alone, each with a line end."""
        cuts = np.flatnonzero(self.starts[1:] != self.stops[:-1] + 1)
        runs = zip(
            self.starts[np.append(0, cuts + 1)], self.stops[np.append(cuts, -1)], strict=True
        )
        return b"\n".join([*(memoryview(self.content)[start:stop] for start, stop in runs), b""])

    def counts(self, character: str) -> Ints:
        """How often each line holds this ASCII character: a bit for each byte, then their sums."""
        if self.content.find(character.encode()) < 0 or not len(self):
            return np.zeros(len(self), np.int64)

        def count(ends: Ints) -> Ints:
            text = np.frombuffer(self.content, np.uint8)[ends.min() : ends.max()]
            flags = np.packbits(text == ord(character), bitorder="little")
            bits = np.append(flags, np.zeros(16 - len(flags) % 8, np.uint8)).view("<u8")
            words, offsets = np.divmod(ends - ends.min(), 64)
            totals = np.bitwise_count(bits).cumsum(dtype=np.int64)
            before = totals[words] - np.bitwise_count(bits[words] >> offsets.astype(np.uint64))
            return np.asarray(before[:, 1] - before[:, 0])

        size = _BYTES_PER_BLOCK * len(self) // len(self.content)
        blocks = (ends for _, ends in row_blocks(np.column_stack([self.starts, self.stops]), size))
        with thread_pool(None) as pool:
            return np.concatenate(list(pool.map(count, blocks)))

    def begin_with(self, characters: str) -> Bools:
        """Which lines are empty, or begin with one of these characters."""
        initials = np.frombuffer(self.content or b"\n", np.uint8).take(self.starts, mode="clip")
        return np.asarray(np.isin(initials, [*characters.encode()]) | (self.starts == self.stops))

    def hold_only(self, characters: str) -> Bools:
        found = self.begin_with(characters)
        found[found] = [not line.strip(characters) for line in self.select(found)]
        return found

    def equal_to(self, index: int) -> Bools:
        sizes, wanted = self.stops - self.starts, self[index]
        found = (sizes == sizes[index]) & self.begin_with(wanted[:1])
        found[found] = [line == wanted for line in self.select(found)]
        return np.asarray(found)
