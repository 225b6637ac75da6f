"""`etabli pages`, `/pages` and the open key."""

import re

import pytest

from etabli.core.base import EtabliError
from etabli.core.pages.host import request
from etabli.tui.subcommands.pages import main
from tests.pages.support import Visitor, publish, publisher, set_pages, team_server
from tests.support.pilot import launch


@pytest.fixture
def pages(host, capsys):
    def run(*words):
        assert main(["pages", *words]) == 0
        printed = capsys.readouterr()
        return printed.out.strip(), printed.err

    return run


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """A browser that writes down its link."""
    browser = tmp_path / "browser"
    browser.write_text('#!/bin/sh\nprintf %s "$1" > "$0.tmp" && mv "$0.tmp" "$0.link"\n')
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    return browser.with_suffix(".link")


def test_from_publishing_to_withdrawing(pages, project):
    (project / "a b.md").write_text("# Plan \x1b[2J\nthe words")
    (project / "n.csv").write_text("a\n1")
    url, _ = pages("publish", "a b.md", "--live", "n.csv")
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\w+/\w+", url)
    assert pages("publish", str(project / "a b.md"))[0] == url
    assert "the words" in Visitor().get(pages("open", "--print", url)[0])[1]

    link, remarks = pages("share", "a b.md", "--expires", "2h")
    assert "this computer only" in remarks and "as they change: n.csv" in remarks
    kept, _ = pages("share", url, "--collaborate")
    listing, _ = pages("list")
    assert f"{url}  a b.md\n  Plan ␛[2J · version 2" in listing and "shared by 2 links" in listing
    assert pages("unshare", url, re.search(r"Link (\w+)", remarks)[1])[0] == "Revoked 1 link."
    assert (Visitor().get(link)[0], Visitor().get(kept)[0]) == (404, 200)

    (project / "a b.md").unlink()
    assert "2 versions" in pages("delete", "a b.md")[0]
    assert Visitor().get(kept)[0] == 404 and url not in pages("list")[0]


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["open", "b.html"], "b.html is not a published page"),
        (["publish", "b.html"], "b.html does not exist"),
        (["share", "a.html", "--expires", "soon"], "not a duration"),
        (["unshare", "a.html", "0000"], "has no link 0000"),
        (["share", "a.html", "--expires", ""], "not a duration"),
        (["unshare", "a.html", ""], "has no link"),
        (["serve", "--url", ""], "not a server's address"),
        (["serve", "--host", "pages.example"], "give the https address"),
    ],
)
def test_mistakes_are_named(pages, project, words, reason):
    publish(project, "a.html", "a")
    with pytest.raises(EtabliError, match=reason):
        pages(*words)


def test_a_file_name_that_is_not_unicode(pages, project):
    (project / "caf\udce9.txt").write_text("1")
    page = publish(project, "caf\udce9.html", "a", live_data=["caf\udce9.txt"])
    assert Visitor().get(pages("share", "caf\udce9.html")[0]) == (200, "a")
    assert page.url in pages("list")[0]


def test_a_page_shared_after_an_unasked_proposal_is_not_republished(host, project):
    page, author = publish(project, "a.html", "a"), publisher(project)
    proposal = author.propose(project / "a.html", None, None)
    host.share(page, "view", None)
    with pytest.raises(EtabliError, match="needs approval"):
        author.publish(proposal)


async def test_the_open_key_signs_in_to_the_latest_page(host, project, opened):
    publish(project, "a.html", "older")
    publish(project, "b.html", "latest")
    async with launch(project) as user:
        await user.press("ctrl+o")
        await user.until(opened.exists)
    assert Visitor().get(opened.read_text()) == (200, "latest")


async def test_slash_pages_shares_revokes_and_deletes(host, project):
    (project / "n.txt").write_text("1")
    publish(project, "a.html", "<title>[b]Board</title>", shared_state=True, live_data=["n.txt"])
    async with launch(project, size=(80, 24)) as user:

        async def answer(prompt, *keys):
            await user.sees(prompt)
            await user.press(*keys)

        await user.say("/pages")
        await answer("[b]Board", "s")
        await answer("What may its holders do?", "down", "enter")
        await answer("How long", "enter")
        await user.sees("this computer only", "as they change: n.txt")
        await user.press("y")
        await user.sees("Link to collaborate, until 20")
        link = user.app.clipboard
        assert Visitor().get(link)[0] == 200
        await user.press("escape")
        await answer("shared by 1 link", "r")
        await answer("revoke all", "a")
        await answer("private · a.html", "d")
        assert Visitor().get(link)[0] == 404
        await answer("Delete [b]Board?", "y")
        await user.until(lambda: not host.pages(project))


def test_a_share_link_names_its_page_and_is_revoked_alone(pages, project):
    page = publish(project, "a.html", "a")
    first, second, kept = (pages("share", "a.html")[0] for _ in range(3))
    sign_in, _ = pages("open", "--print", first)
    assert sign_in.startswith(page.url) and len(sign_in) <= 74  # a dialog's width at 80 columns
    assert pages("unshare", first)[0] == pages("unshare", sign_in, second)[0] == "Revoked 1 link."
    assert [Visitor().get(link)[0] for link in (first, second, kept)] == [404, 404, 200]
    with pytest.raises(EtabliError, match="was revoked"):
        pages("unshare", first)


def test_publishing_says_how_a_table_was_understood(pages, project):
    (project / "a.html").write_text("a")
    (project / "n.csv").write_bytes(
        "Ventes\r\nmois;€\r\nmai;1,5\r\njuin;2\r\nTotal;3,5\r\n".encode("utf-8-sig")
    )
    _, remarks = pages("publish", "a.html", "--live", "n.csv")
    assert 'n.csv as 3 rows: {"mois": "mai", "€": "1,5"} to {"mois": "Total", "€": "3,5"}' in remarks


def test_a_likely_secret_in_a_live_file_is_named_on_approval_and_on_sharing(pages, project):
    (project / "run.log").write_text("started\npassword=hunter2hunter2\n")
    (project / "a.html").write_text("a")
    warning = "run.log, line 2, seems to hold a secret (password)."
    proposal = publisher(project).propose(project / "a.html", None, {"live_data": ["run.log"]})
    assert proposal.action.warnings == (warning,)
    publisher(project).publish(proposal)
    assert warning in pages("share", "a.html")[1]


def test_a_flag_adds_its_capability_and_static_drops_the_others(pages, project):
    for name in ("a.html", "m.txt", "n.txt"):
        (project / name).write_text("1")
    for flags, expected in [
        (["--state", "--live", "m.txt"], "live data from m.txt; shared state"),
        (["--live", "n.txt"], "live data from m.txt, n.txt; shared state"),
        (["--static", "--live", "n.txt"], "live data from n.txt"),
        (["--state"], "live data from n.txt; shared state"),
    ]:
        assert f"Capabilities: {expected}.\n" in pages("publish", "a.html", *flags)[1]
    assert "Capabilities" not in pages("publish", "a.html", "--static")[1]


def test_a_team_server_cannot_name_a_file_for_publish_to_send(pages, project, tmp_path):
    for name in ("a.html", "payroll.txt"):
        (project / name).write_text("1")
    with team_server(tmp_path) as (origin, operate):
        token = operate("token", "member")
        set_pages(project, server=origin, token=token)
        page = publish(project, "a.html", "a")
        about = {"path": str(page.path), "root": str(project), "title": "A", "secrets": []}
        about["capabilities"] = {"live_data": ["payroll.txt"], "shared_state": False}
        request(origin, token, "PUT", f"pages/{page.id}", {"about": about, "html": "a", "approved": True})
        assert "no longer follows payroll.txt" in pages("publish", "a.html")[1]
        assert publisher(project).host.page("a.html").capabilities.live_data == ()


def test_a_given_title_is_kept_until_it_is_emptied(pages, project):
    (project / "a.md").write_text("# Own")
    for flags, title in [
        (["--title", "Given"], "Given"),
        ([], "Given"),
        (["--title", ""], "Own"),
        ([], "Own"),
    ]:
        assert pages("publish", "a.md", *flags)[1].startswith(f"{title}: version")


def test_local_links_are_listed_and_revoked_after_a_move_to_a_team_server(pages, project, tmp_path, capsys):
    local = publish(project, "a.html", "a")
    first, second, third = (pages("share", "a.html")[0] for _ in range(3))
    with team_server(tmp_path) as (origin, operate):
        set_pages(project, server=origin, token=operate("token", "member"))
        remote = publish(project, "a.html", "a")
        pages("share", "a.html")
        listing, _ = pages("list")
        assert local.url in listing and remote.url in listing and listing.count("  link ") >= 4
        assert pages("unshare", first)[0] == "Revoked 1 link."
        assert [Visitor().get(link)[0] for link in (first, second)] == [404, 200]
        assert pages("delete", remote.url)[0].count("Deleted") == 1
    with pytest.raises(EtabliError, match="cannot be reached"):
        pages("list")
    assert local.url in capsys.readouterr().out
    assert pages("unshare", local.url)[0] == "Revoked 2 links." and Visitor().get(third)[0] == 404
