"""A live file that breaks leaves the page its last good data, and a reason."""

import json

import pytest

from etabli.core.pages.host import stop_local_server
from etabli.core.pages.live import LiveFiles
from etabli.core.pages.readings import LiveValue, next_value
from etabli.core.pages.table import parse_table
from etabli.core.policy.policy import Policy
from etabli.core.settings import Options, Settings
from tests.pages.support import SAMPLES, Channel, publish

SALES = (SAMPLES / "sales.csv").read_text()


@pytest.fixture
def after(project):
    """The revenue shown, and the reason given, once the file has held each text in turn."""
    policy = Policy(Settings(project), Options(project))

    def after(*texts):
        value = LiveValue()
        for text in texts:
            (project / "sales.csv").write_text(text, newline="")
            value = next_value("sales.csv", LiveFiles(project, lambda: policy, {}).read("sales.csv"), value)
        return sum(int(row["revenue"] or 0) for row in json.loads(value.json)), value.error

    return after


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (SALES.replace("W33", '"W33'), 'line 4: a quote (") is not closed'),
        (SALES.replace("W33", '"W33').replace("W36", '"W36"'), 'line 4: a quote (") is not closed'),
        ("", "is empty"),
        ("\r\n", "is empty"),
        (SALES.replace(",24480", ""), "line 6: 2 cells under 3 headings"),
        (SALES + "W41,7", "line 12: 2 cells under 3 headings"),
    ],
)
def test_damage_keeps_the_last_good_data_until_it_is_repaired(after, text, reason):
    revenue, error = after(SALES, text, text)
    assert revenue == 249_450 and reason in error
    assert after(SALES, text, SALES + "W41,1,50\n") == (249_500, "")


@pytest.mark.parametrize("whole", [SALES, SALES.rstrip(), SALES.replace("\n", "\r\n")])
def test_a_file_cut_anywhere_within_a_line_keeps_its_numbers(after, whole):
    for end in range(len(whole)):
        if not {whole[end - 1], whole[end]} & {"\r", "\n"}:
            revenue, error = after(whole, whole[:end])
            assert revenue == 249_450 and error, whole[:end]


def test_ordinary_edits_are_followed(after):
    assert after(SALES, SALES.rstrip()) == (249_450, "")
    assert after(SALES, "week,orders,revenue\n") == (0, "")
    assert after(SALES.rstrip(), SALES + "W41,1,50") == (249_500, "")
    assert after("revenue,note\n1\n", "revenue,note\n1\n2\n") == (3, "")


def test_a_row_that_may_be_half_appended_is_shown_with_a_warning(after):
    revenue, error = after(SALES, *[SALES + "W41,1,50"] * 2)
    assert revenue == 249_500 and "last line may be incomplete" in error


def test_a_total_that_the_page_was_not_written_for_is_pointed_out(after):
    with_total = SALES + "Total,5436,249450\n"
    assert "now ends in a total" in after(SALES, with_total, with_total)[1]
    assert after(with_total, with_total)[1] == ""


def test_the_last_good_data_outlasts_a_restart(own_host, project):
    (project / "n.json").write_text("1")
    link, _ = own_host.share(publish(project, "a.html", "a", live_data=["n.json"]), "view", None)
    (project / "n.json").write_text("[")
    stop_local_server()
    own_host.pages()
    with Channel(link) as channel:
        message = channel.next("live")
    assert message["json"] == "1" and "cannot be parsed" in message["error"]


@pytest.mark.parametrize("table", [SALES, "week,revenue\nW1,5\n", "name,city\nAda,Paris\n", "a;b\nx;1,5\n"])
@pytest.mark.parametrize(
    "titles", ["Sales report, Q3 2026\n", "# source: ERP, nightly\n", "Shop\nSales, by week, 2026\n\n"]
)
def test_titles_with_separators_are_skipped(titles, table):
    assert parse_table(titles + table) == parse_table(table)


@pytest.mark.parametrize("titles", ["Sales, by week\n", "Report,Sales,\nMade,2026-10-01,\n,,\n"])
def test_notes_above_columns_of_numbers_are_skipped(titles):
    assert parse_table(titles + SALES) == parse_table(SALES)


@pytest.mark.parametrize(
    "text",
    [
        "name, city\nAda,Paris\nAl,Rome\n",
        "name, line 2\nAda, Paris\nAl, Rome\n",
        "region, 2025, 2026\nNorth,n/a,n/a\nSouth,1,2\n",
        "week,revenue\n-,EUR\nW1,5\n",
        "name,city,\nAda,Paris,note\nAl,Rome,\n",
        '"a" , "b" \n"1" , "2"\n"3" , "4"\n',
    ],
)
def test_a_header_is_not_taken_for_a_title(text):
    assert len(parse_table(text).rows) == 2
