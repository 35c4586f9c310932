"""Put a set of files into a folder whole, or not at all."""

import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_STAGE = ".fevs-gpu-partial-"


@dataclass(frozen=True)
class Destination:
    """Where a set of files goes.

    Attributes
    ----------
    names
        The new files. The last arrives last and leaves first, so it marks a complete set.
    stale
        Files of an earlier set, which must go even though nothing takes their place.
    inputs
        Files that must survive, even with `overwrite`.
    """

    folder: Path
    names: Sequence[str]
    overwrite: bool
    stale: Sequence[str] = ()
    inputs: Sequence[Path] = ()

    def check(self) -> None:
        """Raise now whatever would stop the files from being written later. Changes nothing."""
        with self._explained():
            nearest = next(p for p in (self.folder, *self.folder.parents) if os.path.lexists(p))
            tempfile.TemporaryFile(dir=nearest).close()
        for path in self._earlier():
            if path.is_dir():
                raise ValueError(f"{path} is a folder. Move it, or choose another folder with -o.")
            if path.exists() and any(own.exists() and own.samefile(path) for own in self.inputs):
                raise ValueError(
                    f"The results would replace the input {path}. Choose another folder with -o."
                )
        if not self.overwrite and (found := [path.name for path in self._earlier()]):
            raise ValueError(
                f"{self.folder} already holds {', '.join(sorted(found))}. Add --overwrite to "
                "replace them, or choose another folder with -o."
            )

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """Yield a hidden folder to write `names` in, and then move them all into place."""
        self.check()  # another run may have finished in the meantime
        with self._explained(), _on_signals(lambda number, _: sys.exit(128 + number)):
            self.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=_STAGE, dir=self.folder) as name:
                yield Path(name)
                self._publish(Path(name))
            for leftover in self.folder.glob(f"{_STAGE}*"):  # of runs that were killed outright
                shutil.rmtree(leftover, ignore_errors=True)

    def _earlier(self) -> list[Path]:
        paths = (self.folder / name for name in dict.fromkeys([*self.names[::-1], *self.stale]))
        return [path for path in paths if os.path.lexists(path)]

    def _publish(self, stage: Path) -> None:
        for name in self.names:
            with (stage / name).open("r+b") as file:
                os.fsync(file)  # some file systems admit only now that they are full
        # Every old file leaves before any new one arrives, so the two sets never mix.
        moves = [(path, stage / f"earlier-{path.name}") for path in self._earlier()]
        moves += [(stage / name, self.folder / name) for name in self.names]
        with _on_signals(signal.SIG_IGN), ExitStack() as undo:
            for source, target in moves:
                source.replace(target)
                undo.callback(target.replace, source)
            undo.pop_all()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OSError(
                f"Cannot write to {self.folder}: {error.strerror or error}. Nothing there was "
                "changed. Put that right, or choose another folder with -o."
            ) from error


@contextmanager
def _on_signals(handler: Callable[[int, Any], object] | int) -> Iterator[None]:
    """Handle Ctrl-C and requests to terminate, which only the main thread receives."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                restore.callback(signal.signal, number, signal.signal(number, handler))
        yield
