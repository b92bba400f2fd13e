"""Answers by the content of their rows. Only a 64-bit digest of each row is kept, never the row."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd

from copylib import locations
from copylib.data.labels import plain
from copylib.models.backend import Reply
from copylib.models.endpoint import replies
from copylib.models.endpoint.settings import Endpoint

LIFETIME_SECONDS = 24 * 3600
_FORMAT = 1
_SUFFIX = ".answers"


def cache_file(endpoint: Endpoint, rows: pd.DataFrame) -> Path:
    """One file for each endpoint and set of columns. A new token does not lose the answers."""
    folder = locations.home() / "answers" if endpoint.cache is True else Path(str(endpoint.cache))
    asked = [endpoint.protocol, endpoint.template, endpoint.answer_path, endpoint.scores_path]
    columns = [(name, str(dtype)) for name, dtype in rows.dtypes.items()]
    identity = json.dumps([_FORMAT, endpoint.url, sorted(endpoint.headers.items()), asked, columns])
    return folder / (hashlib.sha256(identity.encode()).hexdigest()[:32] + _SUFFIX)


class AnswerCache:
    """Each batch is on disk as soon as it arrives. A file that cannot be used only costs queries."""

    _pending: list[tuple[np.ndarray, Reply]]

    def __init__(self, path: Path) -> None:
        self.path = path
        self._forget()
        with suppress(OSError):
            for old in path.parent.glob(f"*{_SUFFIX}"):
                if old.stat().st_mtime < time.time() - LIFETIME_SECONDS:
                    old.unlink()
        try:
            with self._database() as database:
                database.execute("DELETE FROM batches WHERE asked < ?", [time.time() - LIFETIME_SECONDS])
                self._pending = [_decode(*row[1:]) for row in database.execute("SELECT * FROM batches")]
            self._index()
        except (OSError, sqlite3.Error, ValueError, TypeError, IndexError, replies.Malformed):
            self.clear()

    @property
    def expired(self) -> bool:
        return time.time() - self._opened > LIFETIME_SECONDS

    def find(self, keys: np.ndarray) -> tuple[np.ndarray, Reply | None]:
        """The positions of the keys that are known, and their answers."""
        self._index()
        if self._answers is None:
            return np.empty(0, dtype=np.intp), None
        places = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        hits = np.flatnonzero(self._keys[places] == keys)
        return hits, replies.take(self._answers, self._slots[places[hits]]) if len(hits) else None

    def add(self, keys: np.ndarray, reply: Reply) -> None:
        self._pending.append((keys, reply))
        with suppress(OSError, sqlite3.Error), self._database() as database:
            database.execute(
                "INSERT INTO batches VALUES (?, ?, ?, ?, ?)", [time.time(), *_encode(keys, reply)]
            )

    def clear(self) -> None:
        self._forget()
        with suppress(OSError):
            self.path.unlink()

    def _forget(self) -> None:
        self._opened = time.time()
        self._pending = []
        self._keys, self._slots = np.empty(0, dtype=np.uint64), np.empty(0, dtype=np.intp)
        self._answers: Reply | None = None

    def _index(self) -> None:
        batches, self._pending = self._pending, []
        if not batches:
            return
        try:
            self._answers = replies.join([*filter(None, [self._answers]), *(reply for _, reply in batches)])
        except replies.Malformed:
            self.clear()
            return
        keys = np.concatenate([self._keys, *(keys for keys, _ in batches)])
        order = np.argsort(keys, kind="stable")
        self._keys, self._slots = (
            keys[order],
            np.append(self._slots, np.arange(len(self._slots), len(keys)))[order],
        )

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """Opened for each use, so that deleting the folder deletes the answers."""
        # Not `parents`: a late answer must not bring back the folder of a deleted case.
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        if not self.path.exists():
            self.path.touch(mode=0o600)
        with closing(sqlite3.connect(self.path)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute("CREATE TABLE IF NOT EXISTS batches (asked, keys, names, codes, scores)")
            yield database


def _encode(keys: np.ndarray, reply: Reply) -> tuple[bytes, str, bytes | None, bytes | None]:
    codes, labels = (None, ()) if reply.labels is None else pd.factorize(reply.labels)
    return (
        keys.astype("<u8").tobytes(),
        json.dumps([[plain(label) for label in labels], reply.classes]),
        None if codes is None else codes.astype("<i4").tobytes(),
        None if reply.scores is None else reply.scores.astype("<f8").tobytes(),
    )


def _decode(keys: bytes, names: str, codes: bytes | None, scores: bytes | None) -> tuple[np.ndarray, Reply]:
    labels, classes = json.loads(names)
    digests = np.frombuffer(keys, "<u8")
    return digests, Reply(
        None
        if codes is None
        else np.array(labels, dtype=object)[np.frombuffer(codes, "<i4").reshape(len(digests))],
        None if scores is None else np.frombuffer(scores, "<f8").reshape(len(digests), -1),
        classes=classes,
    )
