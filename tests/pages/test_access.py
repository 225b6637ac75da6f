"""Who can open a page, what it follows and what it stores, over plain HTTP and the viewer's channel."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from etabli.core.base import EtabliError
from etabli.core.pages.store import MAX_VALUE_BYTES
from etabli.core.pages.viewer import REFUSED
from tests.pages.support import Channel, Visitor, publish, publisher


def test_the_owner_signs_in_once_and_strangers_learn_nothing(host, project):
    page, other = publish(project, "a.html", "<p>the plan"), publish(project, "b.html", "<p>other")
    owner, stranger, link = Visitor(), Visitor(), host.sign_in_link(page)
    assert owner.get(link) == owner.get(page.url) == (200, "<p>the plan")
    assert owner.get(other.url) == (200, "<p>other")
    assert "sandbox;" in owner.headers["Content-Security-Policy"]
    (cookie,) = owner.cookies.cookiejar
    assert cookie.path != "/" and cookie.has_nonstandard_attr("HttpOnly")
    refusals = {stranger.get(url) for url in (page.url, f"{page.url}/v/1", f"{page.url}0")}
    assert [status for status, _ in refusals] == [403]
    status, advice = stranger.get(link)
    assert status == 403 and "works once" in advice
    assert stranger.get(page.url.rsplit("/", 2)[0] + "/api/1/pages")[0] == 403
    with pytest.raises(ConnectionClosed), Channel(page.url):
        pass


def test_a_title_stays_text(host, project):
    page = publish(project, "a.html", "<title>&lt;script&gt;$title</title>")
    assert (
        "<title>&lt;script&gt;$title</title>" in Visitor().get(host.sign_in_link(page), Accept="text/html")[1]
    )


def test_host_and_origin_are_checked(host, project):
    link, _ = host.share(publish(project, "a.html", "a"), "view", None)
    assert Visitor().get(link)[0] == 200
    for header in ({"Host": "rebound.example"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}):
        status, body = Visitor().get(link, **header)
        assert status == 403 and "serve --url" in json.loads(body)["error"]
    with pytest.raises(InvalidStatus), Channel(link, origin="null"):
        pass


def test_a_share_link_opens_one_page_from_the_version_that_was_shared(host, project):
    publish(project, "a.html", "a slip")
    page = publish(project, "a.html", "two")
    link, _ = host.share(page, "view", None)
    publish(project, "a.html", "three")
    guest = Visitor()
    assert [guest.get(link + tail)[1] for tail in ("", "/v/2")] == ["three", "two"]
    assert [guest.get(url)[0] for url in (f"{link}/v/1", f"{link}/v/{10**30}", page.url)] == [404, 404, 403]
    assert guest.get(f"{page.url}?key={link.split('/')[-1]}")[0] == 403


@pytest.mark.parametrize("how", ["revoked", "expired", "deleted"])
def test_a_link_that_ends_is_cut_off(host, project, how):
    page = publish(project, "a.html", "a")
    link, record = host.share(page, "view", 1 if how == "expired" else None)
    kept, _ = host.share(page, "view", None)
    with pytest.raises(ConnectionClosed) as closed, Channel(link) as channel:
        if how == "revoked":
            assert host.unshare(page, record.id) == 1
        elif how == "deleted":
            host.delete(page)
        channel.next("nothing")
    assert closed.value.rcvd.code == REFUSED
    assert (Visitor().get(link)[0], Visitor().get(kept)[0]) == (404, 404 if how == "deleted" else 200)


def test_deleting_leaves_no_version_on_the_disk(host, project, shared_server):
    for number in range(3):
        page = publish(project, "a.html", f"withdrawn words {number} " * 2000, shared_state=True)
    with Channel(host.share(page, "collaborate", None)[0]) as channel:
        channel.write("k", "withdrawn words")
    host.delete(page)
    assert not [file for file in shared_server.glob("pages.*") if b"withdrawn words" in file.read_bytes()]
    again = publish(project, "a.html", "new", shared_state=True)
    assert (again.url, again.version, again.links, host.state(again)) == (page.url, 1, (), {})


def test_twenty_writers_lose_nothing_and_state_outlives_a_version(host, project):
    page = publish(project, "board.html", shared_state=True)
    link, _ = host.share(page, "collaborate", None)

    def count_to_five(_):
        with Channel(link) as channel:
            for _ in range(5):
                channel.increment("n")

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(count_to_five, range(20)))
    assert host.state(publish(project, "board.html", "new", shared_state=True)) == {"n": "100"}


def test_a_stale_writer_fails_even_after_the_key_came_back(host, project):
    with Channel(
        host.share(publish(project, "board.html", shared_state=True), "collaborate", None)[0]
    ) as channel:
        assert channel.write("k", "a", expected=0)["written"]
        _, stale = channel.state["k"]
        channel.write("k", None)
        channel.write("k", "a")
        assert channel.write("k", "b", expected=stale)["written"] is False


def test_writes_need_the_role_the_capability_and_room(host, project):
    board, plain = publish(project, "board.html", shared_state=True), publish(project, "a.html", "a")
    for page, role, reason in [
        (board, "view", "not change it"),
        (plain, "collaborate", "not have the shared"),
    ]:
        with Channel(host.share(page, role, None)[0]) as channel:
            assert reason in channel.write("k", 1)["error"]
    with Channel(host.share(board, "collaborate", None)[0]) as channel:
        assert "256 KiB at most" in channel.write("k", "a" * MAX_VALUE_BYTES)["error"]
        assert "must be JSON" in channel.write("k", float("nan"))["error"]
        assert "1 to 200" in channel.write("", 1)["error"]
        answers = [channel.write(f"k{number}", "a" * 250_000) for number in range(17)]
        assert answers[15]["written"] and "limit of 4 MiB" in answers[16]["error"]
        channel.write("k0", None)
        assert channel.write("k16", "a" * 250_000)["written"]
        with Channel(host.share(board, "view", None)[0]) as newcomer:
            assert newcomer.state == {key: entry for key, entry in channel.state.items() if key != "k0"}


def test_the_server_follows_a_file_until_it_is_swapped_denied_or_switched_off(host, project):
    data, settings = project / "n.json", project / ".etabli/settings.json"
    settings.parent.mkdir()
    (project / ".env").write_text("1234")

    def swap(make):
        make(project / "next")
        (project / "next").replace(data)
        while (message := channel.next("live")) in heard:  # one change can be noticed twice
            pass
        heard.append(message)
        return message

    data.write_text("1")
    page = publish(project, "a.html", "a", live_data=["./n.json"])
    with Channel(host.share(page, "view", None)[0]) as channel:
        heard = [channel.next("live")]
        assert heard == [{"type": "live", "name": "n.json", "json": "1", "error": ""}]
        assert swap(lambda path: path.write_text("2"))["json"] == "2"
        refusals = [swap(lambda path: path.symlink_to(".env"))]
        for rule in ({"permissions": {"deny": ["Read(n.json)"]}}, {"pages": {"liveData": False}}):
            settings.write_text(json.dumps(rule))
            refusals.append(swap(lambda path: path.write_text("3")))
    for refusal, reason in zip(refusals, ["symbolic link", "denied to Read", "switched off"], strict=True):
        assert refusal["json"] is None and reason in refusal["error"]


def test_a_page_follows_twenty_files_at_most(host, project):
    with pytest.raises(EtabliError, match="20 files at most"):
        publish(project, "a.html", "a", live_data=[f"{number}.txt" for number in range(21)])


def test_from_another_folder_the_same_name_is_another_file_and_asks_again(host, project):
    for folder in (project, project / "inner"):
        folder.mkdir(exist_ok=True)
        (folder / "n.txt").write_text("1")
    page = publish(project, "inner/a.html", "a", live_data=["n.txt"])
    assert publisher(project).propose(page.path, None, None).action is None
    assert "more capabilities" in publisher(project / "inner").propose(page.path, None, None).action.reason


def test_switching_shared_state_off_closes_it_on_pages_that_have_it(host, project):
    page = publish(project, "board.html", shared_state=True)
    link, _ = host.share(page, "collaborate", None)
    with Channel(link) as channel:
        channel.write("k", "kept")
    settings = project / ".etabli/settings.json"
    settings.parent.mkdir()
    settings.write_text('{"pages": {"sharedState": false}}')
    with Channel(link) as channel:
        assert channel.state == {} and "not have the shared_state" in channel.write("k", 1)["error"]
    settings.unlink()
    with Channel(link) as channel:
        assert channel.state["k"][0] == "kept"


def test_a_write_that_arrives_twice_counts_once(host, project):
    page = publish(project, "board.html", shared_state=True)
    with Channel(host.share(page, "collaborate", None)[0]) as channel:
        writes = [("first", 0), ("stale", 0), ("last", None)]
        for repeat in ({}, {"sent_at": 0}, {}):
            answers = [
                channel.write("k", value, expected, writer="tab", id=number, **repeat)["written"]
                for number, (value, expected) in enumerate(writes)
            ]
            assert answers == [True, False, True] and channel.state["k"] == ("last", 2)
