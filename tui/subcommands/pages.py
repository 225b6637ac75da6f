"""`etabli pages`: publish, open, share and delete pages, and run their server."""

import argparse
import os
import shlex
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from etabli.core.base import EtabliError, count, short_path
from etabli.core.pages.browser import open_in_browser
from etabli.core.pages.capabilities import Capabilities
from etabli.core.pages.host import Host, all_pages, locate, stop_local_server
from etabli.core.pages.page import SIGN_IN_MINUTES, duration, link_id, moment
from etabli.core.settings import Options, Settings
from etabli.tui.display.text import one_line
from etabli.tui.subcommands import agrees
lazy from etabli.core.pages.daemon import store_file
lazy from etabli.core.pages.database import open_database
lazy from etabli.core.pages.grants import Grants
lazy from etabli.core.pages.publisher import Publisher
lazy from etabli.core.pages.server import serve
lazy from etabli.core.policy.policy import Policy

Arguments = argparse.Namespace


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv[1:])
    arguments.act(arguments, Settings(Path.cwd().resolve()))
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("etabli pages", description="Private hosted pages.")
    parser.set_defaults(act=_list)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")

    def command(act: Callable[[Arguments, Settings], None], page: bool = False) -> argparse.ArgumentParser:
        """Its name and help are those of the function."""
        added = commands.add_parser(act.__name__.removeprefix("_"), help=act.__doc__, description=act.__doc__)
        added.set_defaults(act=act)
        if page:
            added.add_argument("page", help="its file, its URL or a share link")
        return added

    command(_list)
    publish = command(_publish)
    publish.add_argument("file", help="an .html or .md file")
    publish.add_argument("--title", help="kept for later versions; '' goes back to the document's own")
    publish.add_argument("--live", action="append", default=[], metavar="FILE", help="follow this file")
    publish.add_argument("--state", action="store_true", help="give the page shared state")
    publish.add_argument("--static", action="store_true", help="drop the capabilities that it has")
    command(_open, page=True).add_argument("--print", action="store_true", help="print the link instead")
    share = command(_share, page=True)
    share.add_argument("--collaborate", action="store_true", help="let its holders change the shared state")
    share.add_argument("--expires", metavar="TIME", help="such as 30m, 12h or 7d")
    command(_unshare, page=True).add_argument("link", nargs="?", help="only this link, or its id")
    command(_delete, page=True).add_argument("--yes", action="store_true", help="do not ask")
    serve = command(_serve)
    serve.add_argument("--host", default="127.0.0.1", help="the address to listen on")
    serve.add_argument("--port", type=int, help="by default the one it last used")
    serve.add_argument("--url", help="the https address of the proxy in front of it")
    token = command(_token)
    token.add_argument("name", help="the member")
    token.add_argument("--revoke", action="store_true", help="end their token, sessions and share links")
    command(_stop)
    return parser


def _remark(*lines: str) -> None:
    """Beside standard output, which holds only what a script would want."""
    for line in lines:
        print(one_line(line), file=sys.stderr)


def _list(arguments: Arguments, settings: Settings) -> None:
    """list your pages and their share links"""
    pages, errors = all_pages(Host(settings))
    for _, page in pages:
        print(one_line(f"{page.url}  {short_path(page.path, settings.root)}"))
        print(one_line(f"  {page.title} · version {page.version}, {moment(page.updated)} · {page.audience}"))
        if any(page.capabilities):
            print(one_line(f"  {page.capabilities}"))
        for link in page.links:
            print(f"  link {link.id}: {link}")
        for fault in page.faults:
            print(one_line(f"  error in the browser: {fault}"))
    if errors:
        raise EtabliError(errors[0])
    if not pages:
        _remark("No pages yet.")


def _publish(arguments: Arguments, settings: Settings) -> None:
    """publish a file, or add a version"""
    publisher = Publisher(settings, Policy(settings, Options(settings.root)), lambda path: None)
    path = settings.root / arguments.file
    before = None if arguments.static else publisher.host.find(Path(os.path.realpath(path)))
    had = before.capabilities if before else Capabilities()
    kept = publisher.host.approved_live_data(before) if before else ()
    wanted = {"live_data": [*kept, *arguments.live], "shared_state": had.shared_state or arguments.state}
    proposal = publisher.propose(path, arguments.title, wanted)
    page = publisher.publish(proposal)
    print(page.url)
    opener = shlex.join(["etabli", "pages", "open", short_path(page.path, settings.root)])
    _remark(f"{page.title}: version {page.version}, {page.audience}. Open it with: {opener}")
    if any(page.capabilities):
        _remark(f"Capabilities: {page.capabilities}.")
    if dropped := [name for name in had.live_data if name not in page.capabilities.live_data]:
        _remark(f"It no longer follows {', '.join(dropped)}, named elsewhere. Use --live to name it here.")
    _remark(*(f"Embedded {short_path(file, settings.root)}." for file in proposal.bundle.files[1:]))
    _remark(*page.secrets, *(line for note in proposal.notes for line in note.splitlines()))
    if publisher.host.remote and page.capabilities.live_data:
        _remark("Its live files were sent. Their changes are sent while etabli runs in this project.")


def _open(arguments: Arguments, settings: Settings) -> None:
    """sign in and open a page in the browser"""
    host, page = locate(Host(settings), arguments.page)[0]
    link = host.sign_in_link(page)
    if arguments.print or not open_in_browser(link):
        print(link)
        _remark(f"This link signs you in. It works once, within {SIGN_IN_MINUTES} minutes.")


def _share(arguments: Arguments, settings: Settings) -> None:
    """print a new link for other people"""
    seconds = None if arguments.expires is None else duration(arguments.expires)
    host, page = locate(Host(settings), arguments.page)[0]
    url, link = host.share(page, "collaborate" if arguments.collaborate else "view", seconds)
    print(url)
    _remark(f"Link {link.id}: {link}.", *page.exposure())
    if arguments.collaborate and not page.capabilities.shared_state:
        _remark("The page has no shared state, so for now this link only shows it.")


def _unshare(arguments: Arguments, settings: Settings) -> None:
    """revoke a page's share links, or one of them"""
    only = link_id(arguments.link or arguments.page) or arguments.link
    revoked = sum(host.unshare(page, only) for host, page in locate(Host(settings), arguments.page))
    if only is not None and not revoked:
        raise EtabliError(f"This page has no link {only}. `etabli pages list` shows their ids.")
    print(f"Revoked {count(revoked, 'link')}.")


def _delete(arguments: Arguments, settings: Settings) -> None:
    """delete a page with all its versions, links and state"""
    asks = sys.stdin.isatty() and sys.stdout.isatty() and not arguments.yes  # a script is never asked
    found = locate(Host(settings), arguments.page)
    for host, page in found:
        where = f", at {page.url}" if len(found) > 1 else ""
        what = one_line(f'"{page.title}" with its {count(page.version, "version")}, links and state{where}')
        if asks and not agrees(f"Delete {what}?"):
            raise EtabliError("It was not deleted.")
        host.delete(page)
        print(f"Deleted {what}.")


def _serve(arguments: Arguments, settings: Settings) -> None:
    """run the server in the foreground, for yourself or a team"""

    def announce(origin: str) -> None:
        print(f"Serving pages at {origin}", flush=True)
        _remark("To let someone publish here, give them a token from `etabli pages token NAME`.")

    serve(arguments.host, arguments.port or Host(settings).port, arguments.url, announce)


def _token(arguments: Arguments, settings: Settings) -> None:
    """on a team's server, print a new token for a member"""
    with closing(open_database(store_file())) as database:
        if arguments.revoke:
            Grants(database).remove_member(arguments.name)
            print(one_line(f"{arguments.name} can no longer publish, and their pages open for nobody."))
        else:
            print(Grants(database).new_token(arguments.name))
            _remark('It goes in their own settings: "pages": {"server": "https://…", "token": "…"}')


def _stop(arguments: Arguments, settings: Settings) -> None:
    """stop this computer's server; its pages are kept"""
    print("Stopped the page server." if stop_local_server() else "The page server is not running.")
