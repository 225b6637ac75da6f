"""The methods that an editor calls. Each session is one conversation, and has its id."""

import asyncio
import contextlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import acp
from acp import RequestError, schema

from etabli.core.base import VERSION, EtabliError, Json, valid_text
from etabli.core.session.connect import ensure_credentials, list_conversations
from etabli.core.settings import Options, Settings
from etabli.tui.acp.prompts import Block
from etabli.tui.acp.session import EditorSession

INVALID_PARAMS, INTERNAL_ERROR, AUTH_REQUIRED, NOT_FOUND = -32602, -32603, -32000, -32002
NO_KEY = (
    "etabli has no API key. Start `etabli` once in a terminal to enter one or to choose a local server, "
    "or set ANTHROPIC_API_KEY in the editor's settings for this agent."
)
PAGE = 100  # sessions in one answer to `session/list`

McpServer = schema.HttpMcpServer | schema.SseMcpServer | schema.AcpMcpServer | schema.McpServerStdio


class Agent:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._sessions: dict[str, EditorSession] = {}
        self._opening = asyncio.Lock()  # a project must not close while a session joins it
        self._has_forms = False

    def on_connect(self, client: acp.Client) -> None:
        self._client = client

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        elicitation = client_capabilities.elicitation if client_capabilities else None
        self._has_forms = bool(elicitation and elicitation.form)
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_info=schema.Implementation(name="etabli", title="etabli", version=VERSION),
            auth_methods=[],
            agent_capabilities=schema.AgentCapabilities(
                load_session=True,
                prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
                mcp_capabilities=schema.McpCapabilities(http=True, sse=True),
                session_capabilities=schema.SessionCapabilities(
                    list=schema.SessionListCapabilities(),
                    resume=schema.SessionResumeCapabilities(),
                    close=schema.SessionCloseCapabilities(),
                    additional_directories=schema.SessionAdditionalDirectoriesCapabilities(),
                ),
            ),
        )

    async def new_session(self, **request: Any) -> schema.NewSessionResponse:
        session = await self._open(None, False, **request)
        return schema.NewSessionResponse(session_id=session.id, modes=await session.modes())

    async def load_session(self, session_id: str, **request: Any) -> schema.LoadSessionResponse:
        session = await self._open(session_id, True, **request)
        return schema.LoadSessionResponse(modes=await session.modes())

    async def resume_session(self, session_id: str, **request: Any) -> schema.ResumeSessionResponse:
        session = await self._open(session_id, False, **request)
        return schema.ResumeSessionResponse(modes=await session.modes())

    async def list_sessions(
        self, cwd: str | None = None, cursor: str | None = None, **_: Any
    ) -> schema.ListSessionsResponse:
        if cursor and not cursor.isdecimal():
            raise RequestError(INVALID_PARAMS, f"{cursor!r} is not a cursor that etabli gave.")
        open_roots = (session.options.root for session in self._sessions.values())
        roots = {_folder(cwd)} if cwd else {self._options.root, *open_roots}
        found = [
            (saved, root) for root in roots for saved in await asyncio.to_thread(list_conversations, root)
        ]
        found.sort(key=lambda each: each[0].changed, reverse=True)
        start = int(cursor or 0)
        sessions = [
            schema.SessionInfo(
                session_id=saved.id,
                cwd=cwd or valid_text(str(root)),
                title=saved.title,
                updated_at=datetime.fromtimestamp(saved.changed, UTC).isoformat(),
            )
            for saved, root in found[start : start + PAGE]
        ]
        more = len(found) > start + PAGE
        return schema.ListSessionsResponse(sessions=sessions, next_cursor=str(start + PAGE) if more else None)

    async def close_session(self, session_id: str, **_: Any) -> None:
        async with self._opening:
            session = self._session(session_id)
            del self._sessions[session_id]
            await session.close()

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> None:
        with _reported(INVALID_PARAMS):
            await self._session(session_id).set_mode(mode_id)

    async def prompt(self, session_id: str, prompt: Sequence[Block], **_: Any) -> schema.PromptResponse:
        with _reported(INTERNAL_ERROR):
            return schema.PromptResponse(stop_reason=await self._session(session_id).prompt(prompt))

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.get(session_id):
            session.cancel()

    async def close(self) -> None:
        sessions, self._sessions = self._sessions, {}
        await asyncio.gather(*(session.close() for session in sessions.values()))

    def _session(self, session_id: str) -> EditorSession:
        if session_id not in self._sessions:
            raise RequestError(NOT_FOUND, f"Session not found: {session_id!r} is not open.")
        return self._sessions[session_id]

    async def _open(
        self,
        resume: str | None,
        replays: bool,
        /,
        cwd: str,
        mcp_servers: Sequence[McpServer] | None = None,
        additional_directories: Sequence[str] | None = None,
        **_: Any,
    ) -> EditorSession:
        servers = {server.name: _server_entry(server) for server in mcp_servers or ()}
        configs = (json.dumps({"mcpServers": servers}, sort_keys=True),) if servers else ()
        options = replace(
            self._options,
            root=_folder(cwd),
            extra_folders=(*self._options.extra_folders, *map(_folder, additional_directories or ())),
            mcp_configs=(*configs, *self._options.mcp_configs),
        )
        session = EditorSession(options, self._client, self._has_forms)
        async with self._opening:
            with _reported(INTERNAL_ERROR):
                if resume is not None and not await _is_saved(options.root, resume):
                    unused = self._sessions.get(resume)  # a conversation is saved from its first prompt on
                    if unused and unused.options.root == options.root:
                        return unused
                    raise RequestError(NOT_FOUND, f"Session not found: {cwd} has no conversation {resume!r}.")
                if resume in self._sessions:
                    await self._sessions.pop(resume).close()
                if not await ensure_credentials(Settings(options.root, options.settings), session):
                    raise RequestError(AUTH_REQUIRED, NO_KEY)
                # A project has one set of servers, so only sessions that were given the same can share one.
                beside = next((each for each in self._sessions.values() if each.options == options), None)
                await session.open(resume, beside, replays)
            self._sessions[session.id] = session
        return session


async def _is_saved(root: Path, session_id: str) -> bool:
    return any(saved.id == session_id for saved in await asyncio.to_thread(list_conversations, root))


@contextlib.contextmanager
def _reported(code: int) -> Iterator[None]:
    """Editors show an error's message, and seldom its data."""
    try:
        yield
    except (EtabliError, OSError) as error:
        raise RequestError(code, str(error)) from error


def _folder(name: str) -> Path:
    if not (Path(name).is_absolute() and Path(name).is_dir()):
        raise RequestError(INVALID_PARAMS, f"{name!r} is not the absolute path of a folder.")
    return Path(name).resolve()


def _server_entry(server: McpServer) -> Json:
    match server:
        case schema.McpServerStdio():
            variables = {each.name: each.value for each in server.env}
            return {"command": server.command, "args": server.args, "env": variables}
        case schema.HttpMcpServer() | schema.SseMcpServer():
            headers = {each.name: each.value for each in server.headers}
            return {"type": server.type, "url": server.url, "headers": headers}
    raise RequestError(INVALID_PARAMS, f"MCP server {server.name}: etabli connects by stdio, http or sse.")
