"""How a client gets a `Connection`. Importing this loads none of the engine."""

import asyncio
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.protocol.events import Client, Replayed
from etabli.core.protocol.operations import Connection
from etabli.core.settings import Options, Settings
lazy from etabli.core.model import credentials
lazy from etabli.core.model.replay import replay
lazy from etabli.core.model.transcript import SavedConversation, last_records, saved_conversations
lazy from etabli.core.protocol.forms import ChooseModelSource, EnterText
lazy from etabli.core.protocol.operations import Start
lazy from etabli.core.session.dispatch import load_handler
lazy from etabli.core.session.session import Session


async def connect(options: Options, client: Client, beside: Connection | None = None) -> Connection:
    """Open a conversation. It shares its project with `beside`; the last to close closes the project."""

    def build() -> Session:
        load_handler(Start)  # so that the everyday operations never wait for an import
        assert beside is None or isinstance(beside, Session)
        return Session(options, client, beside.group if beside else None)

    return await asyncio.to_thread(build)


def recent_events(options: Options) -> Replayed | None:
    """The end of the conversation being resumed, to show while the engine loads. It blocks."""
    return Replayed(tuple(replay(last_records(options.root, options.resume)))) if options.resume else None


def list_conversations(root: Path) -> list[SavedConversation]:
    """Those that `Options.resume` can name, newest first. It blocks."""
    return saved_conversations(root)


async def ensure_credentials(settings: Settings, client: Client) -> bool:
    """Ask for a key or a local server if there is neither. Call it first: a session is built for one."""
    if await asyncio.to_thread(lambda: credentials.has_credentials(settings)):
        return True
    problem = ""
    while source := await client.ask(ChooseModelSource(problem)):
        try:
            if await (_enter_key(client) if source == "key" else _enter_server(settings, client)):
                return True
            problem = ""
        except (EtabliError, OSError) as error:
            problem = str(error)
    return False


async def _enter_key(client: Client) -> bool:
    key = (await client.ask(EnterText("Anthropic API key", secret=True)) or "").strip()
    if key:
        credentials.store_key(key)
    return bool(key)


async def _enter_server(settings: Settings, client: Client) -> bool:
    url = await client.ask(EnterText("The server's address", "http://localhost:11434"))
    model = url and (await client.ask(EnterText("The model's name on that server")) or "").strip()
    if url and model:
        credentials.use_local_server(settings, url.strip(), model)
    return bool(model)
