"""From files to the document that is published, and from live files to a page's data."""

import base64
import csv
import io
import json
import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etabli.core.base import EtabliError
from etabli.core.pages.bundle import DiskView, PageBundle
from etabli.core.pages.embed import swap_in_html
from etabli.core.pages.leaks import find_leaks
from etabli.core.pages.live import MAX_LIVE_BYTES, LiveFiles
from etabli.core.pages.markdown import render_markdown
from etabli.core.pages.page import MAX_PAGE_BYTES
from etabli.core.pages.readings import Reading
from etabli.core.pages.table import MAX_ROWS, parse_table
from etabli.core.policy.policy import Policy
from etabli.core.settings import Options, Settings
from tests.pages.support import SAMPLES


def bundle(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return PageBundle(root / next(iter(files)), root, DiskView(), lambda path, data: None)


def unpack(text):
    return [base64.b64decode(data) for data in re.findall(r"base64,([\w+/=]*)", text)]


def live(root, name):
    files = LiveFiles(root, lambda: Policy(Settings(root), Options(root, mode="bypassPermissions")), {})
    return json.loads(files.inspect(name).reading.json)


def test_everything_a_page_pulls_in_is_embedded_and_nothing_else_changes(tmp_path):
    page = (
        '<!-- <img src="a.png"> -->\r\n<LINK rel=stylesheet href="css/one.css?v=2"><a href="a.png">é</a>\r\n'
        '<img srcset="a.png 1x, /b.png 2x" alt="a &amp; b"><p style="background:url(b.png)">'
        "<style>/* url(no.png) */ p { content: 'url(no.png)'; mask: url( 'a.png' ) }</style>"
    )
    files = {"p.html": page, "a.png": "A", "b.png": "B", "css/one.css": '@import "two.css";'}
    made = bundle(tmp_path, files | {"css/two.css": "@import url(one.css); p { mask: url(../b.png) }"})
    one, *images = unpack(made.html)
    assert images == [b"A", b"B", b"B", b"A"]
    assert unpack(unpack(one.decode())[0].decode()) == [b"B"]
    assert {file.name for file in made.files} == {"p.html", "one.css", "two.css", "a.png", "b.png"}
    assert made.warnings == []
    for kept in ('<!-- <img src="a.png"> -->\r\n', '<a href="a.png">é</a>\r\n', ' 2x" alt="a &amp; b">'):
        assert kept in made.html


PIECES = ["<style>", "</style>", "<img src=", "<!--", "<", ">", "\n", "\r", "&amp", "url(a)", '"', "é"]


@given(st.lists(st.sampled_from(PIECES)))
def test_a_document_with_nothing_to_embed_is_kept_as_it_is(pieces):
    assert swap_in_html("".join(pieces), lambda address: address) == "".join(pieces)


def test_markup_that_is_only_text_pulls_nothing_in():
    html = """<p title='a > <img src=a>'><script>"<img src=a>"</script><textarea><img src=a></textarea>"""
    assert swap_in_html(f"{html}<IMG\nSRC=a>", str.upper) == f'{html}<img src="A">'


def test_what_will_not_load_is_named(tmp_path):
    html = '<script src="https://cdn.example/x.js"></script><img src=gone.png>'
    html += '<script src="/lib/chart.js"></script><iframe width=9 src=other.html></iframe>'
    assert bundle(tmp_path, {"p.html": html}).warnings == [
        "https://cdn.example/x.js will not load: pages reach no other host.",
        "gone.png will not load: there is no such file.",
        "<iframe> will not load: a page cannot hold another document.",
    ]


def test_the_limit_counts_embedded_files(tmp_path):
    html = "<img src=a.png>"
    assert (
        bundle(tmp_path, {"p.html": html, "a.png": bytes(MAX_PAGE_BYTES - len(html))}).size == MAX_PAGE_BYTES
    )
    with pytest.raises(EtabliError, match=r"With a\.png, the page is over the limit of 16 MiB"):
        bundle(tmp_path, {"p.html": html + " "})
    with pytest.raises(EtabliError, match=r"p\.md is over the limit of 16 MiB"):
        bundle(tmp_path, {"p.md": bytes(MAX_PAGE_BYTES + 1)})


def test_other_kinds_of_file_are_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    for files, reason in [({"p.txt": ""}, "neither"), ({"p.md": "![](pipe.png)"}, "not a regular file")]:
        with pytest.raises(EtabliError, match=reason):
            bundle(tmp_path, files)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_markdown_reads_alike_however_it_was_saved(tmp_path, encoding):
    text = "---\r\nx: y\r\n---\r\n# Résumé de *l’été*\r\n\r\nLes ventes ont été très élevées, à 5 €.\r\n"
    made = bundle(tmp_path, {"p.md": text.encode(encoding)})
    assert (made.title, made.excerpt) == ("Résumé de l’été", "Les ventes ont été très élevées, à 5 €.")


def test_markdown_keeps_code_and_headings_as_text():
    html = render_markdown("## A `<b>`\n## A `<b>`\n```mermaid\na --> $body\n```\n```nonesuch\n<i>\n```")
    assert '<a href="#a-b">A &lt;b&gt;</a>' in html and '<h2 id="a-b-1">' in html
    assert '<pre class="mermaid">a --&gt; $body' in html and "&lt;i&gt;" in html


@pytest.mark.parametrize(
    "line",
    [
        "const key = 'sk-ant-" + "api03-abcdefghij0123456789'",
        "AKIA" + "IOSFODNN7EXAMPLE",
        "-----BEGIN OPENSSH " + "PRIVATE KEY-----\\n" + "b3BlbnNzaC1rZXk" * 4,
        "hf_" + "a1B" * 12,
        "etabli_pages_" + "a1" * 11,
        "ghp_" + "a1" * 18,
        "postgres://shop:hunter2@db/shop",
        '{"password": "hunter2hunter2"}',
        "DB_PASSWORD=hunter2hunter2",
    ],
)
def test_a_secret_is_located_and_not_quoted(line):
    (finding,) = find_leaks("p.md", f"fine\n{line}\n")
    assert re.fullmatch(r"p\.md, line 2, seems to hold a secret \([a-z-]+\)\.", finding)


def test_a_signed_link_is_pointed_out_but_is_not_certain():
    text = "https://files.example/a.pdf?signature=" + "a1B2" * 8
    assert find_leaks("a.csv", text) and not find_leaks("a.csv", text, unmistakable=True)


def test_ordinary_text_holds_no_secret():
    text = 'task-ant-colony-optimisation-notes <input type="password"> token = nextToken() http://a:80/b@c'
    assert find_leaks("p.md", text) == []


@pytest.mark.parametrize(
    "text",
    [
        'item,price\nTea,"1,5"',
        "item;price\r\nTea;1,5\r\n",
        "item\tprice\rTea\t1,5\r",
        "sep=;\nitem;price\nTea;1,5\n",
        "Prices, in euros\n\nitem;price\n;\nTea;1,5\n",
        'Prices,,\n,,\nitem,price,\nTea,"1,5",\n',
        'item , price\n Tea , "1,5"\n',
    ],
)
def test_csv_reads_alike_however_it_was_saved(text):
    assert parse_table(text).rows == [{"item": "Tea", "price": "1,5"}]


def test_one_column_stays_one():
    assert parse_table("note\nyes; no\nmaybe").rows == [{"note": "yes; no"}, {"note": "maybe"}]


def test_one_column_of_decimal_commas_is_not_taken_for_a_title_over_two():
    with pytest.raises(EtabliError, match="line 2: 1,5 may be two headings or one number"):
        parse_table("price\n1,5\n2,25\n")
    assert parse_table("sep=;\nprice\n1,5\n2,25\n").rows == [{"price": "1,5"}, {"price": "2,25"}]


cells = st.text('ab ,;"\né', min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cells, cells), max_size=6), st.sampled_from(",;\t"))
def test_csv_round_trips(rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("x", "y"), *rows])
    assert parse_table(text.getvalue()).rows == [{"x": x, "y": y} for x, y in rows]


def test_live_files_come_parsed(project):
    (project / "a.json").write_bytes('{"é": [1]}'.encode("utf-8-sig"))
    (project / "a.csv").write_text(",total\n0,5\n")
    (project / "a.log").write_text("one\ntwo")
    assert live(project, "a.json") == {"é": [1]}
    assert live(project, "a.csv") == [{"column 1": "0", "total": "5"}]
    assert live(project, "a.log") == "one\ntwo"


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        (".env", "A=1", "is a secret"),
        ("../beside.txt", "a", "outside the project"),
        ("a.txt", "ghp_" + "a1" * 18, "line 1, seems to hold a secret .github-token"),
        ("a.json", "[1,\nNaN]", "NaN is not JSON"),
        ("a.csv", "a,b\n1,2\n1,2,3", "line 3: 3 cells under 2 headings"),
        ("a.csv", "a,a\n1,2", "two columns are named 'a'"),
        ("a.png", "\0\1\2", "not text"),
        pytest.param("a.csv", "n\n" * (MAX_ROWS + 1), "limit of 200,000 rows", id="long"),
        pytest.param("a.csv", "a,b" + ",," * 5000 + "\n1,2" * 5000, "headings are over the limit", id="wide"),
        pytest.param("a.txt", "a" * (MAX_LIVE_BYTES + 1), "over the limit of 4 MiB", id="large"),
    ],
)
def test_what_cannot_be_live_data_in_any_mode(project, name, content, reason):
    (project / name).write_text(content)
    with pytest.raises(EtabliError, match=reason):
        live(project, name)


def test_a_file_caught_half_saved_is_not_reported_as_broken(project):
    files = LiveFiles(project, lambda: Policy(Settings(project), Options(project)), {})

    def look_at(text):
        (project / "n.json").write_text(text)
        return files.changes(["n.json"])

    assert look_at("[1,") == {}
    assert look_at("[1, 2]") == {"n.json": Reading("[1, 2]")}
    assert look_at("[") == {}
    assert "cannot be parsed" in files.changes(["n.json"])["n.json"].error


def test_a_tilde_means_about_and_rules_hide_nothing():
    html = render_markdown("From ~5 ms to ~9 ms, 3~5 or 7~9, ~~not 7~~\n\n---\nkept: yes\n---\n")
    assert "From ~5 ms to ~9 ms, 3~5 or 7~9, <del>not 7</del>" in html and "kept: yes" in html


def test_every_heading_has_an_anchor_of_its_own_and_scripts_are_left_alone():
    script = '<script>"<h2>No heading</h2>"</script>'
    html = render_markdown(f"## 🎉\n## ???\n## A\n## A 1\n## A\n{script}")
    assert re.findall('href="#(.*?)"', html) == ["section", "section-1", "a", "a-1", "a-2"]
    assert script in html


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_line_endings_do_not_change_markdown(ending):
    text = "---\nx: y\n---\n# A\n\n```python\nb\n\nc\n```\n\n| d |\n|---|\n| e |\n"
    assert render_markdown(text.replace("\n", ending)) == render_markdown(text)


def test_an_empty_page_is_pointed_out(tmp_path):
    assert bundle(tmp_path, {"p.md": "\n"}).warnings == ["p.md is empty, so the page is blank."]


def test_loading_hints_are_dropped(tmp_path):
    html = '<link rel=preload as=font href=a.woff2><LINK REL="preconnect" href=//a.example><p>a'
    assert bundle(tmp_path, {"p.html": html}).html == "<p>a"


def test_a_binary_file_of_an_unknown_kind_is_embedded_unchanged(tmp_path):
    font = b"wOF2\0\1\xff\xfe\x80"
    assert unpack(bundle(tmp_path, {"p.html": "<style>p { src: url(a) }</style>", "a": font}).html) == [font]


@pytest.mark.parametrize(
    "tag",
    ["<title>", "<script>", "<STYLE>", "<textarea>", "<details>", "<select>", "<template>", "<pre>", "<T>"],
)
@pytest.mark.parametrize("before", ["Every page needs a ", "", "- ", "> é ", "## A "])
def test_a_tag_that_is_only_mentioned_is_text(before, tag):
    html = render_markdown(f"{before}{tag} tag is needed\n\n**After** `{tag}`\n\n```\n</script>\n```\n")
    assert tag not in html.replace("<pre><code>", "") and html.count(f"&lt;{tag[1:-1]}") >= 2
    assert "<strong>After</strong>" in html and "&amp;" not in html


def test_an_unclosed_comment_hides_nothing():
    assert "&lt;!-- starts one</p>\n<p><em>After" in render_markdown("<!-- starts one\n\n*After*")


@pytest.mark.parametrize(
    "markup",
    [
        "<details>\n<summary>More</summary>",
        "<kbd>Ctrl</kbd><br><img src=a>",
        "<ul><li>a<li>b</ul>",
        "<script>\nif (a<b) c('<title>')\n\n</script>",
        "<style> p { color: red } </style>",
        "<svg><title>A</title><path/></svg>",
        "<!-- <b> -->",
    ],
)
def test_html_in_markdown_is_kept(markup):
    assert markup in render_markdown(f"{markup}\n\ntext\n\n</details>")


def test_syntax_errors_are_named_with_their_place(tmp_path):
    html = """<p>a\r\n<script>\r\nlet a = (;</script><script type=module>await 1; a b</script>
    <script type="application/json">{</script><script type=module>import b from "./b.js"</script>
    <script src=a.js></script><pre class="mermaid">pie\n"a": 1</pre>
    <div class="wide mermaid">pie\n a 1</div>"""
    warnings = bundle(tmp_path, {"p.html": html, "a.js": "\nconst a;"}).warnings
    places = ["p.html, line 3", "p.html, line 3", "p.html", "p.html, diagram 2", "a.js, line 2"]
    assert [warning.split(":")[0] for warning in warnings] == places
    (warning,) = bundle(tmp_path, {"p.md": "```mermaid\nflowchart LR\nA[a (b)] --> B\n```"}).warnings
    assert "put it in quotes" in warning


def test_checking_runs_nothing_and_takes_any_valid_script(tmp_path):
    modern = "class A { #a = 1n; static { a?.b ?? /[\\p{L}--a]/v } } for (;;);"
    html = f"<script>{modern}</script><script type=module>{modern}</script><script>{'[' * 100_000}</script>"
    assert bundle(tmp_path, {"p.html": html}).warnings == []
    for name in ("report.md", "habits.md", "colours.md", "board.html", "dashboard.html"):
        assert bundle(tmp_path, {name: (SAMPLES / name).read_text()}).warnings == []
