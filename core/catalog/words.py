"""Turns names and prose, in any script, into the terms that a search compares."""

from __future__ import annotations

import functools
import re
import unicodedata

from snowballstemmer.english_stemmer import EnglishStemmer  # type: ignore[import-untyped]

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: scripts in which spaces do not mark out words.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
)
RUN = re.compile(rf"([{UNSPACED}]+)|((?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)")
ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
IDENTIFIER_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
FOREIGN_STEM = 5  # with no stemmer for a language, the start of a word stands in for its stem
STOP_WORD = re.compile(
    "a|an|and|any|are|as|at|be|by|can|do|for|from|has|have|how|i|if|in|into|is|it|its|me|my|of|on|or|that|the"
    "|their|them|then|these|this|to|use|used|using|was|what|when|which|will|with|you|your|mcp|tools?"
)
SYNONYMS = (
    "create add new make generate",
    "delete remove erase drop",
    "get fetch retrieve read",
    "search find query lookup",
    "update edit modify change",
    "list enumerate browse",
    "run execute invoke",
    "write save store",
    "send post submit",
    "start launch begin",
    "stop cancel abort kill",
    "show display view",
    "convert transform",
    "calculate compute",
    "check validate verify",
    "directory folder",
)


def terms(text: str) -> list[str]:
    if not text.isascii():
        text = unicodedata.normalize("NFC", ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
    found: list[str] = []
    for unspaced, word in RUN.findall(text):
        found += _word_terms(word) if word else _pairs(unspaced)
    return found


def synonyms(term: str) -> list[str]:
    return [other for group in _synonym_groups() if term in group for other in group if other != term]


@functools.cache
def _synonym_groups() -> list[list[str]]:
    return [terms(group) for group in SYNONYMS]


def _pairs(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(max(len(run) - 1, 1))]


@functools.lru_cache(maxsize=50_000)
def _word_terms(word: str) -> tuple[str, ...]:
    if not word.isascii():
        return (word.casefold()[:FOREIGN_STEM],)
    parts = IDENTIFIER_PART.findall(word)
    words = map(str.lower, [*parts, word] if len(parts) > 1 else parts)  # GitHub is "git hub", and "github"
    return tuple(EnglishStemmer().stemWord(part) for part in words if not STOP_WORD.fullmatch(part))
