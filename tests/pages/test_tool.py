"""The Artifact tool, through the gate."""

import json

import pytest
from PIL import Image

from etabli.core.protocol.events import Approval
from tests.pages.support import Channel, Visitor, publish
from tests.support.driver import drive
from tests.support.fake_api import call

YES = Approval("once")
READ, PUBLISH = call("Read", file_path="report.html"), call("Artifact", file_path="report.html")


@pytest.fixture
def report(host, project):
    path = project / "report.html"
    path.write_text("<title>Report</title>\n<p>Sales are up.\n<p>Costs are down.\n")
    return path


async def converse(root, *calls, **options):
    """The run, and the result of each call."""
    async with drive(root, [*calls, "Done."], **options) as run:
        await run.say()
        return run, run.api.results()


def shown(host, version=""):
    owner, page = Visitor(), host.page("report.html")
    owner.get(host.sign_in_link(page))
    return owner.get(page.url + version)[1]


async def test_the_first_publication_asks_and_the_next_keeps_its_address_unasked(host, project, report):
    report.write_text(report.read_text() + "password: hunter2hunter2\n")
    run, (_, first) = await converse(project, READ, PUBLISH, answers=[YES])
    (question,) = run.questions
    assert dict(question.intent.action.details) == {
        "Title": "Report",
        "File": "report.html",
        "Size": "83 B",
        "Begins": "Sales are up. Costs are down. password: hunter2hunter2",
        "Destination": "This computer (127.0.0.1)",
        "Audience": "You alone, until you share it",
        "Capabilities": "none",
    }
    assert question.intent.action.warnings == ("report.html, line 4, seems to hold a secret (password).",)
    url = host.page("report.html").url
    assert f"version 1: {url}\n" in first["text"] and Visitor().get(url)[0] == 403

    write = call("Write", file_path="report.html", content="<p>new")
    run, (*_, second) = await converse(project, READ, [write, PUBLISH], mode="acceptEdits")
    assert f'"Report", version 2: {url}\n' in second["text"] and not run.questions
    assert shown(host) == "<p>new" and "Sales are up" in shown(host, "/v/1")


async def test_a_file_must_be_read_in_full_with_what_it_pulls_in(host, project, report):
    report.write_text("<img src=dot.png>\n2\n3\n")
    Image.new("RGB", (4, 4)).save(project / "dot.png")
    steps = [call("Read", file_path="report.html", limit=1), READ, call("Read", file_path="dot.png")]
    _, results = await converse(
        project, PUBLISH, *(each for step in steps for each in (step, PUBLISH)), answers=[YES]
    )
    unread, partly, no_image, done = results[::2]
    assert unread["is_error"] and "Unread: the whole file" in unread["text"]
    assert [line.split()[0] for line in unread["text"].splitlines()] == ["report.html", "dot.png"]
    assert partly["is_error"] and "Unread: lines 2-3" in partly["text"]
    assert no_image["is_error"] and no_image["text"].startswith("dot.png must be read in full")
    assert "view it with Read" in no_image["text"]
    assert not done["is_error"] and "data:image/png" in shown(host)


async def test_what_is_published_is_what_was_shown(host, project, report):
    def change_then_approve(question):
        report.write_text("slipped in")
        return YES

    _, (*_, again) = await converse(project, READ, PUBLISH, PUBLISH, answers=[change_then_approve])
    assert "Sales are up" in shown(host)
    assert again["is_error"] and "as it is now" in again["text"]


async def test_a_secret_is_never_embedded(host, project, report):
    (project / ".env").write_text("A=1")
    report.write_text("<script src=.env></script>")
    steps = call("Read", file_path=".env"), READ, PUBLISH
    _, (*_, result) = await converse(project, *steps, mode="bypassPermissions")
    assert result["is_error"] and ".env is a secret" in result["text"]


async def test_it_asks_again_when_capabilities_grow_or_the_page_is_shared(host, project, report):
    (project / "n.txt").write_text("1")
    page = publish(project, "report.html", "a", shared_state=True)
    grow = call("Artifact", file_path="report.html", capabilities={"live_data": ["n.txt"]})
    run, (_, kept, refused) = await converse(project, READ, PUBLISH, grow)
    assert "Capabilities: shared state" in kept["text"] and refused["is_error"]
    assert [question.intent.action.reason for question in run.questions] == [
        "The page asks for more capabilities than it has."
    ]
    link, _ = host.share(page, "view", None)
    run, _ = await converse(project, READ, PUBLISH, call("Artifact", action="list"), answers=[YES])
    assert "whoever holds a link: to view" in dict(run.questions[0].intent.action.details)["Audience"]
    assert "version 3" in run.api.results()[-1]["text"]
    assert link.split("/")[-1] not in json.dumps(run.api.requests)


@pytest.mark.parametrize(
    ("options", "published"),
    [
        ({}, 0),
        ({"allowed_tools": ("Artifact",)}, 1),
        ({"mode": "bypassPermissions"}, 1),
        ({"mode": "plan"}, 0),
    ],
)
async def test_with_nobody_to_ask(host, project, report, options, published):
    await converse(project, READ, PUBLISH, answers=None, **options)
    assert len(host.pages(project)) == published


async def test_the_model_reads_what_viewers_chose(host, project):
    page = publish(project, "board.html", shared_state=True)
    with Channel(host.share(page, "collaborate", None)[0]) as channel:
        channel.write("vote/1", {"for": "B"})
        channel.write("notes", "a" * 40_000)
    by_file = call("Artifact", action="read_state", file_path="board.html")
    by_url = call("Artifact", action="read_state", file_path=page.url, key_prefix="vote")
    _, (everything, votes) = await converse(project, by_file, by_url)
    assert everything["text"].endswith("Narrow it with key_prefix.]")
    assert json.loads(votes["text"].split("\n", 1)[1]) == {"vote/1": {"for": "B"}}


async def test_a_capability_that_is_switched_off_is_neither_offered_nor_given(host, project, report):
    publish(project, "report.html", "a", shared_state=True)
    (project / ".etabli").mkdir()
    (project / ".etabli/settings.json").write_text('{"pages": {"sharedState": false}}')
    run, (*_, result) = await converse(project, call("ToolSearch", query="select:Artifact"), READ, PUBLISH)
    told = json.dumps(run.api.requests[-1])
    assert "etabli.live(" in told and "etabli.state" not in told
    assert result["is_error"] and "shared_state capability is switched off" in result["text"]


async def test_the_model_is_told_that_it_cannot_publish_a_font(host, project, report):
    (project / "a.woff2").write_bytes(b"wOF2\0\1")
    report.write_text("<style>@font-face { src: url(a.woff2) }</style>")
    _, (_, result) = await converse(project, READ, PUBLISH)
    assert result["is_error"] and "only the user can publish" in result["text"]


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ({"shared_state": True, "live_data": ["n.txt"]}, "Capabilities: live data from n.txt; shared state."),
        ({}, "Capabilities: none."),
        ({"sharedState": True}, "Capabilities: shared state."),
        ({"network": True}, "no parameter 'capabilities.network'"),
        ({"shared_state": "maybe"}, "not of type 'boolean'"),
    ],
)
async def test_capabilities_are_checked(host, project, report, given, told):
    (project / "n.txt").write_text("1")
    asked = call("Artifact", file_path="report.html", capabilities=given)
    _, (_, result) = await converse(project, READ, asked, answers=[YES])
    assert told in result["text"]


async def test_a_page_and_its_live_file_may_be_in_the_draft_alone(host, project):
    files = {"report.html": "<script src=a.js></script>", "a.js": "let a = (", "n.json": "1"}
    writes = [call("Write", file_path=name, content=text) for name, text in files.items()]
    publishing = call("Artifact", file_path="report.html", capabilities={"live_data": ["n.json"]})
    async with drive(project, [writes, publishing, "Done."], answers=[YES]) as run:
        await run.say()
        assert "a.js, line 1: SyntaxError" in run.api.results()[-1]["text"]
        assert not (project / "n.json").exists() and "data:text/javascript" in shown(host)
        with Channel(host.share(host.page("report.html"), "view", None)[0]) as channel:
            assert channel.next("live") == {"type": "live", "name": "n.json", "json": "1", "error": ""}
            run.accept_all()
            (project / "n.json").write_text("2")
            while (message := channel.next("live"))["json"] != "2":
                assert not message["error"]


async def test_the_model_is_told_once_of_errors_in_the_owners_browser(host, project, report, monkeypatch):
    monkeypatch.setattr("etabli.core.pages.faults.WAIT_SECONDS", 60)
    async with drive(project, [READ, PUBLISH, "Done.", "One.", "Two."], answers=[YES]) as run:
        await run.say()
        page, owner = host.page("report.html"), Visitor()
        owner.get(host.sign_in_link(page))
        (cookie,) = owner.cookies.cookiejar
        for url, text in (
            (page.url, "chart is not defined"),
            (host.share(page, "view", None)[0], "a guest's"),
        ):
            with Channel(url, additional_headers={"Cookie": f"{cookie.name}={cookie.value}"}) as channel:
                channel.socket.send(json.dumps({"type": "fault", "version": 1, "text": text}))
                channel.write("k", 1)  # answered once the message before it is handled
        await run.say()
        await run.say()
        told = json.dumps(run.api.requests[-1])
    assert told.count("chart is not defined") == 1 and "a guest's" not in told
