"""Turns names and prose, in any script, into the terms that a search compares."""

import functools
import itertools
import re
import unicodedata

import snowballstemmer  # type: ignore[import-untyped]

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: scripts in which spaces do not mark out words.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
)
RUN = rf"([{UNSPACED}]+)|((?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)"  # compiled only if needed
ACCENTS = "[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]"
ASCII_WORD = re.compile("[A-Za-z0-9]+")
IDENTIFIER_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
CACHED_WORDS = 100_000
FOREIGN_STEM = 5  # with no stemmer for a language, the start of a word stands in for its stem
STOP_WORD = re.compile(
    "a|an|and|any|are|as|at|be|by|can|do|for|from|has|have|how|i|if|in|into|is|it|its|me|my|of|on|or|that|the"
    "|their|them|then|these|this|to|use|used|using|was|what|when|which|will|with|you|your|mcp|tools?"
)


def terms(text: str) -> list[str]:
    return list(itertools.chain.from_iterable(map(_piece_terms, text.split())))


def _pairs(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(max(len(run) - 1, 1))]


@functools.lru_cache(maxsize=CACHED_WORDS)
def _piece_terms(piece: str) -> list[str]:
    """What stands between two spaces. Most pieces recur, so most of a text costs only a look-up."""
    if piece.isascii():
        return [term for word in ASCII_WORD.findall(piece) for term in _word_terms(word)]
    piece = unicodedata.normalize("NFC", re.sub(ACCENTS, "", unicodedata.normalize("NFKD", piece)))
    found: list[str] = []
    for unspaced, word in re.findall(RUN, piece):
        found += _word_terms(word) if word else _pairs(unspaced)
    return found


@functools.lru_cache(maxsize=CACHED_WORDS)
def _word_terms(word: str) -> tuple[str, ...]:
    if not word.isascii():
        return (word.casefold()[:FOREIGN_STEM],)
    parts = IDENTIFIER_PART.findall(word)
    words = map(str.lower, [*parts, word] if len(parts) > 1 else parts)  # GitHub is "git hub", and "github"
    stemmer = snowballstemmer.stemmer("english")  # keeps state, so threads cannot share one
    return tuple(stemmer.stemWord(part) for part in words if not STOP_WORD.fullmatch(part))
