"""Store a tokenizer so that a text needs only its own part of the vocabulary.

Parsing 256,000 tokens and their merges takes longer, and more memory, than the rest of a search.
But byte-pair encoding can only make tokens that occur in the text. So they are looked up in a
database, and a tokenizer with those alone gives the same ids.
"""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import apsw
from tokenizers import Tokenizer

from comparelearn.arrays import Ints
from comparelearn.backbones import tokens

_FRAME, _TOKENS = "tokenizer.json", "tokens.sqlite"
_BYTES = [f"<0x{each:02X}>" for each in range(256)]
_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE tokens (token TEXT PRIMARY KEY, id INTEGER) WITHOUT ROWID;
CREATE TABLE merges (token TEXT, rank INTEGER, first TEXT, PRIMARY KEY (token, rank)) WITHOUT ROWID
"""
_AMONG = "WHERE token IN (SELECT value FROM json_each(?))"
_READ_ONLY = apsw.SQLITE_OPEN_READONLY


def save_tokenizer(tokenizer: Tokenizer, folder: Path) -> None:
    """A tokenizer of another kind is stored whole."""
    frame = json.loads(tokenizer.to_str())
    model = frame["model"]
    if model["type"] == "BPE" and not model["continuing_subword_prefix"]:
        vocabulary, merges = model["vocab"], model["merges"]
        with contextlib.closing(apsw.Connection(str(folder / _TOKENS))) as db:
            db.execute(_SCHEMA).fetchall()
            with db:
                db.executemany("INSERT INTO tokens VALUES (?, ?)", vocabulary.items())
                rows = ((first + second, n, first) for n, (first, second) in enumerate(merges))
                db.executemany("INSERT INTO merges VALUES (?, ?, ?)", rows)
                db.execute(f"PRAGMA user_version = {max(map(len, vocabulary))}")
        # An added token keeps its id only if the model has it.
        always = [*(each["content"] for each in frame["added_tokens"]), model["unk_token"], *_BYTES]
        model |= {"vocab": {t: vocabulary[t] for t in always if t in vocabulary}, "merges": []}
    (folder / _FRAME).write_text(json.dumps(frame), encoding="utf-8")


class StoredTokenizer:
    def __init__(self, folder: Path) -> None:
        text = (folder / _FRAME).read_text(encoding="utf-8")
        self._tokenizer, self._file = Tokenizer.from_str(text), folder / _TOKENS
        self._frame: dict[str, Any] | None = json.loads(text) if self._file.exists() else None

    def token_ids(self, texts: Sequence[str]) -> Ints:
        """As `tokens.token_ids`."""
        if self._frame is None:
            return tokens.token_ids(self._tokenizer, texts)
        model = self._frame["model"]
        words = {word for text in texts for word in self._words(tokens.repaired(text))}
        with contextlib.closing(apsw.Connection(str(self._file), _READ_ONLY)) as db:
            longest, suffix = db.pragma("user_version"), model["end_of_word_suffix"] or ""
            parts = {part for word in words for part in _parts(word, longest)}
            asked = (json.dumps([*parts, *(each + suffix for each in parts if suffix)]),)
            vocabulary = model["vocab"] | dict(db.execute(f"SELECT * FROM tokens {_AMONG}", asked))
            found = db.execute(f"SELECT first, token FROM merges {_AMONG} ORDER BY rank", asked)
            pairs = ((first, token[len(first) :]) for first, token in found)
            merges = [pair for pair in pairs if vocabulary.keys() >= {*pair}]
        own = self._frame | {"model": model | {"vocab": vocabulary, "merges": merges}}
        return tokens.token_ids(Tokenizer.from_str(json.dumps(own)), texts)

    def _words(self, text: str) -> Iterator[str]:
        """What the model may be given of a text. An added token cuts it before it is normalised."""
        assert self._frame is not None
        added = [each["content"] for each in self._frame["added_tokens"] if each["content"] in text]
        normalizer, splitter = self._tokenizer.normalizer, self._tokenizer.pre_tokenizer
        for part in {text, *re.split("|".join(map(re.escape, added)) or "(?!)", text)}:
            clean = normalizer.normalize_str(part)
            yield from (w for w, _ in splitter.pre_tokenize_str(clean)) if splitter else [clean]


def _parts(word: str, longest: int) -> Iterator[str]:
    for start in range(len(word)):
        yield from (
            word[start:end] for end in range(start + 1, min(len(word), start + longest) + 1)
        )
