"""The ``fevs-gpu`` command: what reaches the terminal, and the exit status."""

import atexit
import gc
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import TextIO

from fevs_gpu.commands.options import build_parser

# The library's messages start with, or assign to, a Python argument. These are its options here.
_OPTIONS = {
    "u": "-u",
    "n_permutations": "--permutations",
    "rng": "--seed",
    "labels": "the --group column",
    "time": "the time column of --survival",
}
_ALIKE = (
    "alpha alternative backend bin_width components confidence floor gamma memory null statistic "
    "step_down threads"
)
_OPTIONS |= {name: f"--{name.replace('_', '-')}" for name in _ALIKE.split()}
_ARGUMENT = re.compile(
    rf"""(?<!\S) ({"|".join(_OPTIONS)})
    (?: ='([\w-]+)'                                    # statistic='welch' needs…
      | (?=\ (must|>\ 0\ and|(and\ \w+\ )?exclude)\ )  # alpha must be…; u > 0 and gamma exclude…
    )""",
    re.VERBOSE,
)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    if argv is None:
        # The process is ours. Collecting garbage among the libraries' own objects, while they load
        # and again at exit, would take longer than a small job's permutations.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    argv = sys.argv[1:] if argv is None else list(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args = build_parser().parse_args(argv)
        args.argv = argv
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_: _say(f"warning: {message}", sys.stderr)
            # Each command imports what it needs, so that --help waits for none of it.
            answer = import_module(f"fevs_gpu.commands.{args.command}").execute(args)
        if not args.quiet:
            _say(answer, sys.stdout)
    except SystemExit as stop:  # from argparse, or a signal
        _say("", sys.stdout, end="")
        return int(stop.code or 0)
    except KeyboardInterrupt:
        _say("fevs-gpu: interrupted", sys.stderr)
        return 130
    except (ValueError, OSError, RuntimeError, MemoryError) as error:
        _say(f"fevs-gpu: {_in_options(str(error) or 'out of memory')}", sys.stderr)
        return 2
    return 0


def _in_options(message: str) -> str:
    """Turn "statistic='welch' needs…" into "--statistic welch needs…"."""
    message = message.replace("components=2", "--components 2")
    return _ARGUMENT.sub(lambda found: f"{_OPTIONS[found[1]]} {found[2] or ''}".strip(), message)


def _say(text: str, stream: TextIO, end: str = "\n") -> None:
    try:
        print(text, file=stream, end=end, flush=True)
    except BrokenPipeError:  # the reader has had enough; keep Python from trying again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
