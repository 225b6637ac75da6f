"""Tidies up after a kill, which gives no `finally` block a chance."""

import contextlib
from collections.abc import Iterator, Sequence
lazy import subprocess


@contextlib.contextmanager
def run_if_killed(command: Sequence[str]) -> Iterator[None]:
    """A shell waits on a pipe, which closes only if this process dies inside the block."""
    waiting = ["/bin/sh", "-c", 'read line; exec "$@"', "sh", *command]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        waiting, cwd="/", stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as shell:
        try:
            yield
        finally:
            shell.kill()
