"""/pages, and the key that opens the latest page."""

from asyncio import to_thread
from pathlib import Path

from etabli.core.base import EtabliError, count, short_path
from etabli.core.pages.browser import open_in_browser
from etabli.core.pages.host import Host, all_pages
from etabli.core.pages.page import SIGN_IN_MINUTES, Page, Role, duration
from etabli.core.protocol.events import CopyText, Toast
from etabli.core.protocol.forms import ConfirmAction, Pick, PickerRow
from etabli.core.session.commands.asking import choose, show_text
from etabli.core.session.session import Session

NO_PAGES = "No pages yet. Ask for a report, a dashboard or a diagram as a page."
LIFETIMES = {"1h": "An hour", "1d": "A day", "1w": "A week", "": "Until revoked"}


async def pages(session: Session, argument: str) -> None:
    host = Host(session.settings)
    root = session.root
    actions = {"enter": "open", "c": "copy address", "s": "share", "r": "revoke", "d": "delete"}
    acts = {"enter": _open, "c": _copy, "s": _share, "r": _revoke, "d": _delete}
    while True:
        listed, errors = await to_thread(all_pages, host)
        for error in errors:
            session.show(Toast(error))
        found = {page.url: (server, page) for server, page in listed}
        rows = [
            PickerRow(page.url, page.title, _detail(page, root, local=server is not host))
            for server, page in sorted(listed, key=lambda pair: pair[1].root != root)
        ]
        choice = await session.client.ask(Pick("Pages", tuple(rows), actions, empty=NO_PAGES))
        if choice is None:
            return
        key, url = choice
        await acts[key](session, *found[url])
        if key in ("enter", "c"):
            return


def _detail(page: Page, root: Path, local: bool) -> str:
    where = " · on this computer" if local else ""
    return f"v{page.version} · {page.audience} · {short_path(page.path, root)}{where}"


async def open_latest(session: Session) -> None:
    host = Host(session.settings)
    found = await to_thread(host.pages, session.root)
    if not found:
        raise EtabliError(NO_PAGES)
    await _open(session, host, found[0])


async def _open(session: Session, host: Host, page: Page) -> None:
    link = await to_thread(host.sign_in_link, page)
    if await to_thread(open_in_browser, link):
        session.show(Toast(f"Opened {page.title} in the browser."))
        return
    session.show(CopyText(link))
    advice = f"No browser was found. This link signs you in, once, within {SIGN_IN_MINUTES} minutes:"
    await show_text(session, page.title, f"{advice}\n\n{link}")


async def _copy(session: Session, host: Host, page: Page) -> None:
    session.show(CopyText(page.url))
    session.show(Toast("This address opens for you alone. For other people, share the page."))


async def _share(session: Session, host: Host, page: Page) -> None:
    role: Role = "view"
    if page.capabilities.shared_state:
        rows = [
            PickerRow("view", "View"),
            PickerRow("collaborate", "Collaborate", "can change the shared state"),
        ]
        chosen = await choose(session, "What may its holders do?", rows)
        if chosen is None:
            return
        role = "view" if chosen == "view" else "collaborate"
    lifetime = await choose(
        session, "How long does the link last?", [PickerRow(*pair) for pair in LIFETIMES.items()]
    )
    if lifetime is None:
        return
    if await session.client.ask(
        ConfirmAction(f"Share {page.title} to {role}?", "\n\n".join(page.exposure()))
    ):
        url, link = await to_thread(host.share, page, role, duration(lifetime) if lifetime else None)
        session.show(CopyText(url))
        await show_text(session, f"Link {link}", f"{url}\n\nIt is shown this once.")


async def _revoke(session: Session, host: Host, page: Page) -> None:
    rows = [PickerRow(link.id, link.id, str(link)) for link in page.links]
    actions = {"enter": "revoke this link", "a": "revoke all"}
    choice = await session.client.ask(
        Pick(f"Links to {page.title}", tuple(rows), actions, empty="This page is private.")
    )
    if choice:
        key, link_id = choice
        revoked = await to_thread(host.unshare, page, link_id if key == "enter" else None)
        session.show(Toast(f"Revoked {count(revoked, 'link')}."))


async def _delete(session: Session, host: Host, page: Page) -> None:
    loss = "This removes every version, its links and its shared state. The file stays."
    if await session.client.ask(ConfirmAction(f"Delete {page.title}?", loss)):
        await to_thread(host.delete, page)
