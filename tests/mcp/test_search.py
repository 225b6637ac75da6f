"""Names, schemas and ranking, as pure functions."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from etabli.core.mcp.index import EARLY_TOOLS, SearchIndex
from etabli.core.mcp.names import listing, server_prefix, split_name, tool_aliases
from etabli.core.mcp.schemas import KINDS, adapt

TOOLS = {
    "mcp__desk__close_ticket": "Ends it.",
    "mcp__desk__close_ticket_batch": "Close ticket after ticket: close_ticket for many, close every ticket.",
    "mcp__desk__find_user": "Gives an id.",
    "mcp__desk__assign": "Hands work to somebody. Take the id from find_user.",
    "mcp__GitHub__listRepositories": "All of them.",
    "mcp__disk__remove_directory": "With all inside.",
    "mcp__zh__a": "查询城市的天气预报",
    "mcp__ja__b": "ファイルを圧縮します",
    "mcp__ru__c": "Отправляет сообщения пользователям",
    "mcp__fr__d": "Réserve un hôtel",
    "mcp__hi__e": "मौसम की जानकारी",
    "mcp__geo__f": "",
}


@pytest.fixture(scope="module")
def index():
    schemas = {
        "mcp__geo__f": {"properties": {"unit": {"description": "Of the altitude", "enum": ["fathoms"]}}}
    }
    return SearchIndex(
        [{"name": n, "description": d, "input_schema": schemas.get(n, {})} for n, d in TOOLS.items()]
    )


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("close_ticket", "close_ticket"),
        ("mcp__desk__close_ticket", "close_ticket"),
        ("I want Close_Ticket for many tickets in a batch", "close_ticket"),
        ("closing tickets in batches", "close_ticket_batch"),
        ("github", "listRepositories"),
        ("repos", "listRepositories"),
        ("removing directories", "remove_directory"),
        ("明天天气", "a"),
        ("圧縮", "b"),
        ("отправить сообщение", "c"),
        ("HOTEL", "d"),
        ("मौसम", "e"),
        ("altitude", "f"),
        ("fathom", "f"),
    ],
)
def test_the_best_comes_first(index, query, first):
    assert split_name(index.search(query, 5)[0])[1] == first


def test_nonsense_finds_nothing(index):
    assert index.search("xylophone", 5) == index.search("", 5) == SearchIndex([]).search("a", 5) == []


def found(query, tools):
    index = SearchIndex(
        [{"name": f"mcp__{n}", "description": d, "input_schema": {}} for n, d in tools.items()]
    )
    return [name.removeprefix("mcp__") for name in index.search(query, 50)]


def test_a_word_counts_once_however_many_of_its_forms_a_tool_holds():
    tools = {"a__one": "Imagery imaginary imagemagick", "b__two": "Image of a clay pot, wet"}
    assert found("image", tools) == ["b__two", "a__one"]


def test_a_rare_form_does_not_outweigh_the_common_word_itself():
    tools = {"rare__t": "Deletemark", **{f"s{n}__t": "Delete" for n in range(9)}}
    assert found("delete", tools)[-1] == "rare__t"


def test_a_match_brings_the_first_tools_of_its_server_and_of_no_other():
    tools = {"other__open": "", **{f"kiln__step{n}": "" for n in range(20)}, "kiln__glaze": ""}
    assert found("glaze", tools) == ["kiln__glaze", *(f"kiln__step{n}" for n in range(EARLY_TOOLS))]


def test_a_tool_listed_early_overtakes_a_slightly_better_match_but_not_a_clear_one():
    tools = {"s__open": "Clay pot, wet", **{f"s__step{n}": "Some other work" for n in range(20)}}
    tools["s__trim"] = "Clay vase"
    assert found("clay", tools)[0] == "s__open"
    assert found("clay vase", tools)[0] == "s__trim"


def test_of_two_equal_tools_the_one_whose_server_is_about_the_query_leads():
    tools = {"x__fire": "Clay", "x__sing": "Song", "y__fire": "Clay", "y__wedge": "Clay"}
    assert found("fire clay", tools)[0] == "y__fire"


@given(st.text(max_size=200), st.sets(st.text(max_size=200), max_size=8))
def test_aliases_are_valid_and_unique(server, names):
    prefix = server_prefix(server)
    names |= {"a.b", "a_b", "a b", "x." * 75 + "1", "x." * 75 + "2"}
    aliases = set(tool_aliases(prefix, names).values())
    assert len(aliases) == len(names)
    assert all(re.fullmatch(r"[a-zA-Z0-9_-]{1,128}", a) and split_name(a)[0] == prefix for a in aliases)


def test_a_name_changes_no_more_than_it_must():
    assert tool_aliases("mcp__s__", ["a.b", "c-d"]) == {"a.b": "mcp__s__a_b", "c-d": "mcp__s__c-d"}


def test_servers_whose_names_clash_get_different_prefixes():
    assert server_prefix("a.b") == "mcp__a_b__" != server_prefix("a b", ["mcp__a_b__"])


def test_a_long_listing_is_cut_at_the_largest_servers():
    names = [f"mcp__big__a_rather_long_name_for_tool_{number}" for number in range(198)]
    text = listing([*names, "mcp__small__one", "WebFetch"])
    assert len(text) <= 3600 and re.search(r"\(\+\d+ more\)\nmcp__small__\*: one\nbuilt in: WebFetch$", text)


def test_a_top_level_choice_becomes_one_object():
    branches = [{"properties": {"id": {"type": kind}}, "required": ["id"]} for kind in ("integer", "string")]
    schema, note = adapt({"anyOf": branches, "properties": {"a[]": {}}, "required": ["a[]"]})
    assert (
        "anyOf" not in schema and list(schema["properties"]) == ["id"] and '"anyOf"' in note and "a[]" in note
    )
    validator = Draft202012Validator(schema)
    assert (
        validator.is_valid({"id": 1})
        and validator.is_valid({"id": "x"})
        and not validator.is_valid({"id": []})
    )


def test_only_references_inside_the_schema_are_kept():
    properties = {"a": {"$ref": "#/$defs/A"}, "b": {"$ref": "other.json"}, "c": {"$ref": "#/$defs/Gone"}}
    schema, _ = adapt({"properties": properties, "$defs": {"A": {"type": "string"}}})
    assert schema["properties"] == {"a": {"$ref": "#/$defs/A"}, "b": {}, "c": {}}


KEYWORDS = st.sampled_from([*KINDS, "type", "nullable"])
JUNK = st.recursive(
    st.sampled_from([None, True, 1, 0, -1, 1.5, "string", "int", r"\p{L}", "#/x"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYWORDS, inner, max_size=4),
    max_leaves=12,
)


@given(st.dictionaries(KEYWORDS, JUNK, max_size=4))
def test_any_schema_becomes_a_valid_one(junk):
    schema, _ = adapt(junk)
    Draft202012Validator.check_schema(schema)
    assert schema["type"] == "object" and not {"anyOf", "oneOf", "allOf"} & set(schema)
