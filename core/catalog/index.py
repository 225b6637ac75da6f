"""Ranks tools for a query: exact names first, then BM25F over names, servers, descriptions and parameters."""

from __future__ import annotations

import bisect
import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from core.base import Json
from core.catalog.names import split_name
from core.catalog.words import synonyms, terms

FIELDS = {"name": 3.0, "server": 1.0, "first line": 1.0, "other lines": 0.7, "parameters": 0.3}
SATURATION, LENGTH_DISCOUNT = 1.2, 0.5  # BM25's k1 and b
RELATED_WEIGHT = 0.3  # of a synonym, or a longer or shorter form of a word
NAME_BONUS = 0.5  # when the query holds every word of the name
PHRASE_BONUS = 0.3  # when it holds two of them side by side
MENTION_PULL = 0.6  # how far a leading tool draws up one that it names, as in "call find_user first"
LEADERS = 3
SHORTEST_PREFIX, MOST_COMPLETIONS = 4, 5
QUERY_TERMS = 64
SHORTLIST = 200
FULL_SCAN_BUDGET = 15_000  # postings; past it, the commoner terms only reorder the shortlist


class Index:
    """Built once for a list of tool definitions, at a cost that belongs in a thread."""

    def __init__(self, definitions: Sequence[Json]) -> None:
        self._names: list[str] = [definition["name"] for definition in definitions]
        self._definitions = definitions
        self._exact: dict[str, list[int]] = defaultdict(list)
        self._postings: dict[str, dict[int, float]] = defaultdict(dict)  # by term, then by tool
        documents = [_fields(definition) for definition in definitions]
        usual = {
            field: sum(len(each[field]) for each in documents) / (len(documents) or 1) for field in FIELDS
        }
        for number, (name, document) in enumerate(zip(self._names, documents, strict=True)):
            for spelling in {name, split_name(name)[1]}:
                self._exact[spelling.lower()].append(number)
            frequencies: dict[str, float] = defaultdict(float)
            for field, weight in FIELDS.items():
                each = weight / (1 + LENGTH_DISCOUNT * (len(document[field]) / (usual[field] or 1) - 1))
                for term in document[field]:
                    frequencies[term] += each
            for term, frequency in frequencies.items():
                self._postings[term][number] = frequency / (SATURATION + frequency)
        self._name_terms = [document["name"] for document in documents]
        self._vocabulary = sorted(self._postings)

    def search(self, query: str, limit: int) -> list[str]:
        words = terms(query)
        wanted = self._wanted(words)
        scores = self._shortlist(wanted)
        self._favour_names(scores, wanted, set(pairwise(words)))
        self._favour_companions(scores)
        named = self._named(["_".join(query.split()), *_identifiers(query)])
        ranked = sorted({*named, *scores}, key=lambda each: (each not in named, -scores.get(each, 0), each))
        return [self._names[number] for number in ranked[:limit]]

    def _named(self, spellings: list[str]) -> set[int]:
        return {number for spelling in spellings for number in self._exact.get(spelling.lower(), ())}

    def _wanted(self, words: list[str]) -> dict[str, float]:
        counts = Counter(words).most_common(QUERY_TERMS)
        related = {
            other: RELATED_WEIGHT for term, _ in counts for other in (*synonyms(term), *self._forms(term))
        }
        return related | {term: math.sqrt(times) for term, times in counts}

    def _forms(self, term: str) -> list[str]:
        """`repo` finds `repository`, and the other way round."""
        if len(term) < SHORTEST_PREFIX and term.isascii():
            return []
        start = bisect.bisect(self._vocabulary, term)
        longer = [
            other for other in self._vocabulary[start : start + MOST_COMPLETIONS] if other.startswith(term)
        ]
        return longer + [term[:end] for end in range(SHORTEST_PREFIX, min(len(term), 20))]

    def _shortlist(self, wanted: dict[str, float]) -> dict[int, float]:
        known = [(self._postings[term], weight) for term, weight in wanted.items() if term in self._postings]
        scores = [0.0] * len(self._names)
        budget, put_off = FULL_SCAN_BUDGET, []
        for postings, weight in sorted(known, key=lambda pair: len(pair[0])):
            weight *= math.log(1 + (len(scores) - len(postings) + 0.5) / (len(postings) + 0.5))
            if budget <= 0:
                put_off.append((postings, weight))
                continue
            budget -= len(postings)
            for number, strength in postings.items():
                scores[number] += weight * strength
        return {
            number: scores[number] + sum(weight * postings.get(number, 0) for postings, weight in put_off)
            for number in heapq.nlargest(SHORTLIST, range(len(scores)), key=scores.__getitem__)
            if scores[number]
        }

    def _favour_names(
        self, scores: dict[int, float], wanted: dict[str, float], pairs: set[tuple[str, str]]
    ) -> None:
        for number in scores:
            words = self._name_terms[number]
            covered = sum(min(wanted.get(word, 0), 1) for word in words) / (len(words) or 1)
            in_order = not pairs.isdisjoint(pairwise(words))
            scores[number] *= (1 + NAME_BONUS * covered) * (1 + PHRASE_BONUS * in_order)

    def _favour_companions(self, scores: dict[int, float]) -> None:
        """A task tends to need several tools of one server: each gains the score of its server's best."""
        best: dict[str, float] = {}
        for number in sorted(scores, key=scores.__getitem__, reverse=True):
            scores[number] += best.setdefault(self._server(number), scores[number])
        for leader in heapq.nlargest(LEADERS, scores, key=scores.__getitem__):
            definition = self._definitions[leader]
            text = " ".join([definition["description"], *_schema_words(definition["input_schema"])])
            for number in self._named(_identifiers(text)):
                if self._server(number) == self._server(leader):
                    score = scores.get(number, 0)
                    scores[number] = score + MENTION_PULL * max(scores[leader] - score, 0)

    def _server(self, number: int) -> str:
        return split_name(self._names[number])[0] or self._names[number]


def _identifiers(text: str) -> list[str]:
    """The words that look like names rather than prose, once each."""
    return [
        word for word in set(re.findall(r"[\w-]+", text, re.ASCII)) if re.search(r"\w[_-]\w|[a-z][A-Z]", word)
    ]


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
