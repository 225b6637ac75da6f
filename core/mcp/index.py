"""Ranks tools for a query: exact names first, then BM25F over each tool and over its server as a whole."""

import bisect
import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from etabli.core.base import Json
from etabli.core.mcp.names import split_name
from etabli.core.mcp.words import terms

FIELDS = {"name": 3.0, "server": 1.0, "first line": 1.0, "other lines": 0.7, "parameters": 0.3}
SATURATION = 1.2  # BM25's k1
LENGTH_DISCOUNT = 0.5  # BM25's b
RELATED_WEIGHT = 0.7  # of a longer or shorter form of a word
NAME_BONUS = 0.5  # when the query holds every word of the name
# A task needs a server's basic tools, asked for or not. Those tend to be listed early.
EARLY_BONUS = 0.2  # for the first tool
EARLY_TOOLS = 6  # the bonus has halved after this many
SHORTEST_PREFIX = 4
LONGEST_PREFIX = 20
MOST_COMPLETIONS = 5
QUERY_TERMS = 64
SHORTLIST = 200
FULL_SCAN_BUDGET = 15_000  # postings; past it, the commoner terms only reorder the shortlist
_Match = tuple[dict[int, float], float]  # a term's strength in each document, and its weight in the query


class _QueryTerm(NamedTuple):
    """A term of the query, and its longer and shorter forms."""

    term: str
    weight: float
    related: set[str]


class SearchIndex:
    """Built once for tool definitions in their servers' own order, at a cost that belongs in a thread."""

    def __init__(self, definitions: Sequence[Json]) -> None:
        self._names: list[str] = [definition["name"] for definition in definitions]
        self._exact: dict[str, list[int]] = defaultdict(list)
        by_prefix: dict[str, list[int]] = defaultdict(list)
        for tool, name in enumerate(self._names):
            prefix, rest = split_name(name)
            by_prefix[prefix or name].append(tool)  # a built-in tool stands alone
            for spelling in {name, rest}:
                self._exact[spelling.lower()].append(tool)
        self._members = list(by_prefix.values())
        self._server = {tool: server for server, tools in enumerate(self._members) for tool in tools}
        documents = [_fields(definition) for definition in definitions]
        self._name_terms = [document["name"] for document in documents]
        self._prominence = {
            tool: 1 + EARLY_BONUS / (1 + place / EARLY_TOOLS)
            for tools in self._members
            for place, tool in enumerate(tools)
        }
        strengths = list(_tool_strengths(documents))
        self._tools = _Postings(strengths)
        usual_size = len(documents) / (len(self._members) or 1)
        self._servers = _Postings(
            [_server_strengths([strengths[tool] for tool in tools], usual_size) for tools in self._members]
        )
        self._vocabulary = sorted(self._tools.by_term)

    def search(self, query: str, limit: int) -> list[str]:
        scores = self._scores(self._wanted(terms(query)))
        spellings = ["_".join(query.split()), *_identifiers(query)]
        named = {tool for spelling in spellings for tool in self._exact.get(spelling.lower(), ())}
        ranked = sorted({*named, *scores}, key=lambda each: (each not in named, -scores.get(each, 0), each))
        return [self._names[tool] for tool in ranked[:limit]]

    def _scores(self, wanted: list[_QueryTerm]) -> dict[int, float]:
        """A task tends to need several tools of one server, so each gains what its server has earned."""
        credit = {other: RELATED_WEIGHT for each in wanted for other in each.related}
        credit |= {each.term: 1.0 for each in wanted}
        own = {
            tool: score * (1 + NAME_BONUS * _mean_credit(self._name_terms[tool], credit))
            for tool, score in self._tools.shortlist(wanted).items()
        }
        if not own:
            return {}
        best = {self._server[tool]: own[tool] for tool in sorted(own, key=own.__getitem__)}
        whole = self._servers.shortlist(wanted)
        earned = {server: score + whole.get(server, 0) for server, score in best.items()}
        leader = max(earned, key=earned.__getitem__)
        return {
            tool: (own.get(tool, 0) + earned[self._server[tool]]) * self._prominence[tool]
            for tool in (*own, *self._members[leader][:EARLY_TOOLS])
        }

    def _wanted(self, words: list[str]) -> list[_QueryTerm]:
        counts = dict(Counter(words).most_common(QUERY_TERMS))
        return [
            _QueryTerm(term, math.sqrt(times), set(self._forms(term)) - counts.keys())
            for term, times in counts.items()
        ]

    def _forms(self, term: str) -> list[str]:
        """`repo` finds `repository`, and the other way round."""
        if len(term) < SHORTEST_PREFIX and term.isascii():
            return []
        start = bisect.bisect(self._vocabulary, term)
        longer = [
            other for other in self._vocabulary[start : start + MOST_COMPLETIONS] if other.startswith(term)
        ]
        return longer + [term[:end] for end in range(SHORTEST_PREFIX, min(len(term), LONGEST_PREFIX))]


class _Postings:
    """Documents, be they tools or servers, found by the strength that each term has in them."""

    def __init__(self, documents: Sequence[dict[str, float]]) -> None:
        self._size = len(documents)
        self.by_term: dict[str, dict[int, float]] = defaultdict(dict)
        for number, strengths in enumerate(documents):
            for term, strength in strengths.items():
                self.by_term[term][number] = strength

    def shortlist(self, wanted: list[_QueryTerm]) -> dict[int, float]:
        """Each term of the query counts once, by the best of its forms that a document holds."""
        matches = [self._matches(each) for each in wanted]
        scores = dict.fromkeys(self._likeliest([match for group in matches for match in group]), 0.0)
        for group in matches:
            best: dict[int, float] = {}
            for postings, weight in group:
                for number in postings.keys() & scores.keys():
                    if (score := weight * postings[number]) > best.get(number, 0):
                        best[number] = score
            for number, score in best.items():
                scores[number] += score
        return scores

    def _matches(self, wanted: _QueryTerm) -> list[_Match]:
        """A rare form of a common word counts as no rarer than that word."""
        own = self.by_term.get(wanted.term, {})
        matches = [(own, wanted.weight * self._rarity(len(own)))]
        for term in sorted(wanted.related):
            if postings := self.by_term.get(term):
                rarity = self._rarity(max(len(own), len(postings)))
                matches.append((postings, wanted.weight * RELATED_WEIGHT * rarity))
        return matches

    def _rarity(self, documents: int) -> float:
        return math.log(1 + (self._size - documents + 0.5) / (documents + 0.5))

    def _likeliest(self, matches: list[_Match]) -> list[int]:
        """A rough first pass, from the rarest terms on."""
        scores = [0.0] * self._size
        budget = FULL_SCAN_BUDGET
        for postings, weight in sorted(matches, key=lambda match: len(match[0])):
            if budget <= 0:
                break
            budget -= len(postings)
            for number, strength in postings.items():
                scores[number] += weight * strength
        leaders = heapq.nlargest(SHORTLIST, range(self._size), key=scores.__getitem__)
        return [number for number in leaders if scores[number]]


def _tool_strengths(documents: list[dict[str, list[str]]]) -> Iterator[dict[str, float]]:
    usual = {field: sum(len(each[field]) for each in documents) / (len(documents) or 1) for field in FIELDS}
    for document in documents:
        frequencies: dict[str, float] = defaultdict(float)
        for field, weight in FIELDS.items():
            each = weight / (1 + LENGTH_DISCOUNT * (len(document[field]) / (usual[field] or 1) - 1))
            for term in document[field]:
                frequencies[term] += each
        yield _saturated(frequencies)


def _server_strengths(tools: list[dict[str, float]], usual_size: float) -> dict[str, float]:
    """A server is about the terms that run through its tools, however many or few those are."""
    frequencies: dict[str, float] = defaultdict(float)
    share = usual_size / len(tools)
    for strengths in tools:
        for term, strength in strengths.items():
            frequencies[term] += strength * share
    return _saturated(frequencies)


def _saturated(frequencies: dict[str, float]) -> dict[str, float]:
    return {term: frequency / (SATURATION + frequency) for term, frequency in frequencies.items()}


def _mean_credit(name: list[str], credit: dict[str, float]) -> float:
    return sum(credit.get(word, 0) for word in name) / (len(name) or 1)


def _identifiers(text: str) -> list[str]:
    """The words that look like names rather than prose, once each."""
    words = set(re.findall(r"[\w-]+", text, re.ASCII))
    return [word for word in words if re.search(r"\w[_-]\w|[a-z][A-Z]", word)]


def _fields(definition: Json) -> dict[str, list[str]]:
    server, name = split_name(definition["name"])
    first_line, _, other_lines = definition["description"].strip().partition("\n")
    parameters = " ".join(_schema_words(definition["input_schema"]))
    return dict(zip(FIELDS, map(terms, (name, server, first_line, other_lines, parameters)), strict=True))


def _schema_words(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        yield schema.get("description", "")
        yield from (value for value in schema.get("enum", ()) if isinstance(value, str))
        yield from _schema_words(schema.get("items"))
        for name, parameter in schema.get("properties", {}).items():
            yield name
            yield from _schema_words(parameter)
