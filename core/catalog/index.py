"""Ranks tools for a query: exact names first, then BM25F over names, servers, descriptions and parameters."""

from __future__ import annotations

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from core.base import Json
from core.catalog.names import split_name
from core.catalog.words import synonyms, terms

# For each field, its weight and how far a long text is discounted. The summary is the description's first line.
FIELDS = {
    "name": (3.0, 0.5),
    "server": (1.0, 0.3),
    "summary": (1.0, 0.75),
    "description": (0.5, 0.75),
    "parameters": (0.3, 0.75),
}
SATURATION = 1.2
SYNONYM_WEIGHT = 0.3
REPEAT = 0.5
COVER = 0.5
SERVER = 0.0
SHORTLIST = 200
FULL_SCAN_BUDGET = 30_000  # postings; past it, the commoner terms only reorder the shortlist
QUERY_TERMS = 64


class Index:
    """Built once for a list of tool definitions, at a cost that belongs in a thread."""

    def __init__(self, definitions: Sequence[Json]) -> None:
        self._names: list[str] = [definition["name"] for definition in definitions]
        self._exact: dict[str, list[int]] = defaultdict(list)
        self._weights: dict[str, dict[int, float]] = defaultdict(dict)  # by term, then by tool
        documents = [_fields(definition) for definition in definitions]
        self._name_terms = [set(document["name"]) for document in documents]
        usual = {
            field: sum(len(each[field]) for each in documents) / (len(documents) or 1) for field in FIELDS
        }
        for number, document in enumerate(documents):
            for spelling in {self._names[number], split_name(self._names[number])[1]}:
                self._exact[spelling.lower()].append(number)
            frequencies: dict[str, float] = defaultdict(float)
            for field, (weight, discount) in FIELDS.items():
                each = weight / (1 - discount + discount * len(document[field]) / (usual[field] or 1))
                for term in document[field]:
                    frequencies[term] += each
            for term, frequency in frequencies.items():
                self._weights[term][number] = frequency / (SATURATION + frequency)

    def search(self, query: str, limit: int) -> list[str]:
        wanted = self._wanted(query)
        scores = self._scores(wanted)
        for number in scores:
            if name := self._name_terms[number]:
                scores[number] *= 1 + COVER * sum(min(wanted.get(term, 0), 1) for term in name) / len(name)
        named = [number for word in _spelled_names(query) for number in self._exact.get(word, ())]
        ranked = sorted(
            {*named, *scores}, key=lambda number: (number not in named, -scores.get(number, 0), number)
        )
        return [self._names[number] for number in ranked[:limit]]

    def _wanted(self, query: str) -> dict[str, float]:
        counts = Counter(terms(query)).most_common(QUERY_TERMS)
        related = {other: SYNONYM_WEIGHT for term, _ in counts for other in synonyms(term)}
        return related | {term: times**REPEAT for term, times in counts}

    def _scores(self, wanted: dict[str, float]) -> dict[int, float]:
        """The shortlist, with its scores."""
        known = [(self._weights[term], weight) for term, weight in wanted.items() if term in self._weights]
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


def _spelled_names(query: str) -> list[str]:
    """The whole query, and those of its words that look like identifiers rather than prose."""
    words = [word for word in re.findall(r"[\w-]+", query) if re.search(r"\w[_-]\w|[a-z][A-Z]", word)]
    return [word.lower() for word in (query.strip(), "_".join(query.split()), *words)]


def _fields(definition: Json) -> dict[str, list[str]]:
    server, name = split_name(definition["name"])
    summary, _, rest = definition["description"].strip().partition("\n")
    parameters = " ".join(_schema_words(definition["input_schema"]))
    return dict(zip(FIELDS, map(terms, (name, server, summary, rest, parameters)), strict=True))


def _schema_words(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        yield schema.get("description", "")
        yield from (value for value in schema.get("enum", ()) if isinstance(value, str))
        yield from _schema_words(schema.get("items"))
        for name, parameter in schema.get("properties", {}).items():
            yield name
            yield from _schema_words(parameter)
