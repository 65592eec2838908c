"""The command line. This module owns the process: its start, its streams and its exit."""

import errno
import gc
import io
import locale
import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from types import FrameType
from typing import Any, TextIO

INTERRUPTED = 130
_SECONDS_TO_TIDY_UP = 0.6


def main() -> None:
    interrupted = False

    def interrupt(_number: int, _frame: FrameType | None) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    heard, told = socket.socketpair()
    told.setblocking(False)
    signal.set_wakeup_fd(told.fileno())
    threading.Thread(target=_leave_if_stuck, args=[heard], daemon=True).start()
    try:
        _prepare_process()
        from pcabench.cli.commands import app

        # On Windows, Typer would expand a * in a column's name as if it were a file's.
        app(prog_name="pcabench", windows_expand_args=False)
    except BaseException as error:
        # A library may turn Ctrl-C into an error of its own, so trust the signal, not the type.
        if interrupted:
            print("Interrupted.", file=sys.stderr)
            _exit_now(INTERRUPTED)
        if isinstance(error, SystemExit) and isinstance(error.code, int):
            _exit_now(error.code)
        raise


def _leave_if_stuck(heard: socket.socket) -> None:
    """Python handles Ctrl-C only between a library's calls, and one of those may take long."""
    while heard.recv(1)[0] != signal.SIGINT:
        pass
    time.sleep(_SECONDS_TO_TIDY_UP)
    # A progress bar has hidden the cursor.
    os.write(2, b"\x1b[?25h\n" * os.isatty(2) + b"Interrupted.\n")
    os._exit(INTERRUPTED)


def _prepare_process() -> None:
    # Our own threads fill the cores, and idle BLAS threads would spin on them.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    # Imports create no garbage, yet collecting during them costs a tenth of their time.
    gc.set_threshold(5_000_000)
    sys.stdout, sys.stderr = _prepared(sys.stdout), _prepared(sys.stderr)


def _exit_now(code: int) -> None:
    """Leave without waiting for fits that are still running, or for a slow teardown."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(code)


class _Pipe(io.FileIO):
    """A pipe that outlives a reader such as `head`, so that the files are still written."""

    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except OSError as error:
            if error.errno != (errno.EINVAL if os.name == "nt" else errno.EPIPE):
                raise
            return len(content)


def _prepared(stream: TextIO | None) -> TextIO:
    """The stream, made to take any text and to outlive its reader."""
    if stream is None:
        return io.TextIOWrapper(io.FileIO(os.devnull, "w"), "utf-8", "backslashreplace")
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    # Python writes UTF-8 even in the C locale, where the reader expects ASCII.
    follows_locale = os.name == "posix" and "PYTHONIOENCODING" not in os.environ
    encoding = locale.getencoding() if follows_locale else stream.encoding
    if stream.isatty() or not isinstance(stream.buffer, io.BufferedWriter | io.FileIO):
        stream.reconfigure(encoding=encoding, errors="backslashreplace")
        return stream
    pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(pipe, encoding, "backslashreplace", line_buffering=True)
