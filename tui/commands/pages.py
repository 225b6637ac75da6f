"""`/pages`, and the key that opens the latest page."""

from asyncio import to_thread

from etabli.core.base import EtabliError, count, short_path
from etabli.core.pages.browser import open_in_browser
from etabli.core.pages.host import Host
from etabli.core.pages.page import SIGN_IN_MINUTES, Page, Role, duration
from etabli.tui.desktop.clipboard import copy
from etabli.tui.dialogs.picker import Picker, Row
from etabli.tui.dialogs.simple import Confirm, ShowText
lazy from etabli.tui.app.app import EtabliApp

NO_PAGES = "No pages yet. Ask for a report, a dashboard or a diagram as a page."
LIFETIMES = {"1h": "An hour", "1d": "A day", "1w": "A week", "": "Until revoked"}


async def pages(app: EtabliApp, argument: str) -> None:
    host = Host(app.session.settings)
    root = app.session.root
    actions = {"enter": "open", "c": "copy address", "s": "share", "r": "revoke", "d": "delete"}
    acts = {"enter": _open, "c": _copy, "s": _share, "r": _revoke, "d": _delete}
    while True:
        found = {page.id: page for page in await to_thread(host.pages)}
        rows = [
            Row(page.id, page.title, f"v{page.version} · {page.audience} · {short_path(page.path, root)}")
            for page in sorted(found.values(), key=lambda page: page.root != root)
        ]
        choice = await app.dialog(Picker("Pages", rows, actions, empty=NO_PAGES))
        if choice is None:
            return
        key, identifier = choice
        await acts[key](app, host, found[identifier])
        if key in ("enter", "c"):
            return


async def open_latest(app: EtabliApp, argument: str) -> None:
    host = Host(app.session.settings)
    found = await to_thread(host.pages, app.session.root)
    if not found:
        raise EtabliError(NO_PAGES)
    await _open(app, host, found[0])


async def _open(app: EtabliApp, host: Host, page: Page) -> None:
    link = await to_thread(host.sign_in_link, page)
    if await to_thread(open_in_browser, link):
        app.notify(f"Opened {page.title} in the browser.")
        return
    await copy(app, link)
    advice = f"No browser was found. This link signs you in, once, within {SIGN_IN_MINUTES} minutes:"
    await app.dialog(ShowText(page.title, f"{advice}\n\n{link}"))


async def _copy(app: EtabliApp, host: Host, page: Page) -> None:
    await copy(app, page.url)
    app.notify("This address opens for you alone. For other people, share the page.")


async def _share(app: EtabliApp, host: Host, page: Page) -> None:
    role: Role = "view"
    if page.capabilities.shared_state:
        rows = [Row("view", "View"), Row("collaborate", "Collaborate", "can change the shared state")]
        chosen = await _choose(app, "What may its holders do?", rows)
        if chosen is None:
            return
        role = "view" if chosen == "view" else "collaborate"
    lifetime = await _choose(app, "How long does the link last?", [Row(*pair) for pair in LIFETIMES.items()])
    if lifetime is None:
        return
    if await app.dialog(Confirm(f"Share {page.title} to {role}?", "\n\n".join(page.exposure()))):
        url, link = await to_thread(host.share, page, role, duration(lifetime) if lifetime else None)
        await copy(app, url)
        await app.dialog(ShowText(f"Link {link}", f"{url}\n\nIt is shown this once."))


async def _revoke(app: EtabliApp, host: Host, page: Page) -> None:
    rows = [Row(link.id, link.id, str(link)) for link in page.links]
    actions = {"enter": "revoke this link", "a": "revoke all"}
    choice = await app.dialog(Picker(f"Links to {page.title}", rows, actions, empty="This page is private."))
    if choice:
        key, link_id = choice
        revoked = await to_thread(host.unshare, page, link_id if key == "enter" else None)
        app.notify(f"Revoked {count(revoked, 'link')}.")


async def _delete(app: EtabliApp, host: Host, page: Page) -> None:
    loss = "This removes every version, its links and its shared state. The file stays."
    if await app.dialog(Confirm(f"Delete {page.title}?", loss)):
        await to_thread(host.delete, page)


async def _choose(app: EtabliApp, question: str, rows: list[Row]) -> str | None:
    choice = await app.dialog(Picker(question, rows, {"enter": "choose"}))
    return choice[1] if choice else None
