"""The operations behind the file tree, the preview and `@` completion."""

import asyncio

from etabli.core import repository
from etabli.core.base import EtabliError, size
from etabli.core.changes.charset import decode_file
from etabli.core.changes.text import split_lines
from etabli.core.protocol.files import GetGitStatus, ListFiles, ReadLines
from etabli.core.session.session import Session
from etabli.core.tools.support import folder_view


async def list_files(session: Session, _: ListFiles) -> tuple[str, ...]:
    return tuple(await asyncio.to_thread(folder_view.list_files, session.workspace))


async def read_lines(session: Session, operation: ReadLines) -> tuple[str, ...]:
    def read() -> tuple[str, ...]:
        if (data := session.workspace.load(operation.path)) is None:
            raise EtabliError("This file no longer exists.")
        text = decode_file(operation.path, data, session.workspace.source)
        if text.binary:
            raise EtabliError(f"A binary file of {size(len(data))}.")
        return tuple(line.rstrip("\r\n") for line in split_lines(text.text))

    return await asyncio.to_thread(read)


async def get_git_status(session: Session, _: GetGitStatus) -> dict[str, str]:
    return await asyncio.to_thread(repository.status, session.root)
