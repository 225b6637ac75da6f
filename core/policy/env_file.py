"""The variables that a CLAUDE_ENV_FILE sets. It is shell code, so bash runs it, once."""

import os
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.shell.running.process import Processes

_TIMEOUT_SECONDS = 30
_SCRIPT = r"""
for etabli_file; do set -a; . "$etabli_file" >/dev/null; set +a; done
unset etabli_file
for etabli_name in $(compgen -e); do printf '%s=%s\0' "$etabli_name" "${!etabli_name}"; done
"""
_SET_BY_BASH = ("_", "SHLVL", "PWD", "OLDPWD")


async def exported_by(
    files: list[str], cwd: Path, env: dict[str, str], processes: Processes
) -> dict[str, str | None]:
    """What differs from `env` after sourcing the files. None is a variable that they unset."""
    output = bytearray()
    process = await processes.start(
        _SCRIPT, arguments=files, cwd=cwd, env=env, stdin=b"", stdout=output.extend, stderr=lambda data: None
    )
    status = None
    try:
        status = await process.wait(_TIMEOUT_SECONDS)
    finally:
        processes.finish(process, kill=status is None)
    if status != 0 or not output:
        raise EtabliError("CLAUDE_ENV_FILE did not run to its end, so commands do not get its variables.")
    after = dict(entry.split("=", 1) for entry in os.fsdecode(bytes(output)).split("\0") if "=" in entry)
    names = (name for name in env | after if name.isidentifier() and name not in _SET_BY_BASH)
    return {name: after.get(name) for name in names if after.get(name) != env.get(name)}
