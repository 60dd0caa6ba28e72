"""How a command ends when it cannot go on."""

import contextlib
import os
import sys
import threading
import warnings
from collections.abc import Iterator

import typer

_STOPPED = 130


def printable(line: str) -> str:
    """With control characters spelt out, so that a file's text cannot steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def _show_warning(message: object, *details: object, **more: object) -> None:
    print(f"Warning: {printable(str(message))}", file=sys.stderr)


@contextlib.contextmanager
def refusing(stopped: str = "Stopped.") -> Iterator[None]:
    """Turns bad input into one message and status 2, and each of Python's warnings into one line."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            yield
    except BrokenPipeError:
        raise
    except KeyboardInterrupt:
        typer.echo(stopped, err=True)
        raise typer.Exit(_STOPPED) from None
    except MemoryError as error:
        typer.echo(f"Error: The memory ran out. {error}", err=True)
        raise typer.Exit(2) from None
    except (OSError, TypeError, ValueError) as error:
        from jaxbandits._usercode.places import place_of

        message = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else error
        message = f"{message}\nIt was raised at {line}." if (line := place_of(error)) else message
        typer.echo("Error: " + "\n".join(map(printable, str(message).split("\n"))), err=True)
        if isinstance(error, ConnectionError):
            os._exit(1)  # A normal exit would wait for the host that has gone.
        raise typer.Exit(2) from None


@contextlib.contextmanager
def leaving_when_stopped() -> Iterator[None]:
    """After a Ctrl-C, ends the process without waiting for a compiler, or a call to XLA, that nothing can stop."""
    try:
        yield
    except SystemExit as ending:
        if ending.code == _STOPPED and sum(not thread.daemon for thread in threading.enumerate()) > 1:
            sys.stdout.flush()
            os._exit(_STOPPED)
        raise
