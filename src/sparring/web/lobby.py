"""The tables of a server. Each has a thread of its own, so one long think stalls no other."""

import asyncio
import hashlib
import json
import secrets
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from sparring.play.matches.journal import Journal, digest_of, journals_in
from sparring.runtime.errors import SparringError
from sparring.runtime.output import notify
from sparring.web.setup import Setup
from sparring.web.state import FAILED, state_of
from sparring.web.table import RefusedError, Table

MOST_TABLES, MOST_WAITING = 32, 16  # the second counts requests at one table
PAUSE_SECONDS = 0.9  # before the computer moves, so that people can follow
_POLL_SECONDS, _MOST_LINKS = 25, 64
# A full server gives up a table that nobody has looked at for this long.
_IDLE_SECONDS_MID_GAME, _IDLE_SECONDS_OTHERWISE = 3600, 60


class Snapshot(NamedTuple):
    body: bytes
    version: str  # a digest of the body, since a counter would tell of changes that are hidden

    @classmethod
    def of(cls, state: dict[str, Any]) -> "Snapshot":
        body = json.dumps(state, separators=(",", ":")).encode()
        return cls(body, hashlib.sha256(body).hexdigest()[:16])


class Host:
    """Runs a table. Requests are answered from its snapshots, and never wait for it to think."""

    def __init__(self, table: Table, journal: Journal) -> None:
        """It brings back the game in `journal`, if there is one, and makes a new link for each."""
        self.table, self.journal = table, journal
        self.links = [secrets.token_urlsafe(16) for _ in table.seats]
        # Only these are stored, so that the file opens no seat.
        self.digests = [[digest_of(link)] for link in self.links]
        self._thread, self._changed = ThreadPoolExecutor(1, "table"), asyncio.Condition()
        self._snapshots, self._has_work = self._outcome_of(self._restore)
        self._worker: asyncio.Task[None] | None = None
        self._waiting, self._last_seen, self._is_closed = 0, time.monotonic(), False

    @property
    def is_mid_game(self) -> bool:
        return self.table.match.mover is not None and self.table.tickets != [1] * len(self.links)

    def is_abandoned(self) -> bool:
        idle = time.monotonic() - self._last_seen
        return idle > (_IDLE_SECONDS_MID_GAME if self.is_mid_game else _IDLE_SECONDS_OTHERWISE)

    async def snapshot(self, person: int, seen: str = "") -> Snapshot:
        """Return what a person may see. If it is the version `seen`, first wait for a change."""
        self._last_seen = time.monotonic()
        self._keep_working()
        with suppress(TimeoutError):
            async with asyncio.timeout(_POLL_SECONDS), self._changed:
                await self._changed.wait_for(
                    lambda: self._is_closed or self._snapshots[person].version != seen
                )
        return self._snapshots[person]

    async def carry_out(self, change: Callable[[], None]) -> None:
        if self._waiting >= MOST_WAITING:
            raise RefusedError("The table is busy. Try again in a moment.", 429)
        self._waiting += 1
        try:
            await self._apply(change)
        finally:
            self._waiting -= 1

    async def close(self) -> None:
        self._is_closed, self._has_work = True, False
        if self._worker:
            self._worker.cancel()
        async with self._changed:
            self._changed.notify_all()
        self._thread.submit(self.table.close)
        self._thread.shutdown(wait=False)

    async def _apply(self, change: Callable[[], None]) -> bool:
        """Return whether anybody can see the difference."""
        outcome = asyncio.wrap_future(self._thread.submit(self._outcome_of, change))
        (snapshots, self._has_work), earlier = await outcome, self._snapshots
        async with self._changed:
            self._snapshots = snapshots
            self._changed.notify_all()
        return snapshots != earlier

    def _outcome_of(self, change: Callable[[], None]) -> tuple[list[Snapshot], bool]:
        try:
            change()
        except RefusedError:
            raise
        except Exception as error:
            _report(error)
            self.table.has_failed = True
        table = self.table
        if not table.has_failed:  # or else the file stays as it was, until the game is mended
            self.journal.keep(table.outline() | {"links": self.digests}, table.match.choices)
        states = (state_of(table, n, not self.journal.has_failed) for n in range(len(self.links)))
        return list(map(Snapshot.of, states)), table.has_work

    def _restore(self) -> None:
        if self.journal.path.exists():
            outline, choices = self.journal.read()
            is_shared = len(self.links) > 1  # the terminal then prints new links too
            links = zip(outline["links"], self.digests, strict=True)
            self.digests = [[*old[-_MOST_LINKS:], *new * is_shared] for old, new in links]
            self.table.restore(outline, choices)

    def _keep_working(self) -> None:
        if self._has_work and (not self._worker or self._worker.done()):
            self._worker = asyncio.create_task(self._work())

    async def _work(self) -> None:
        was_seen = True
        while self._has_work:
            await asyncio.sleep(PAUSE_SECONDS * (was_seen and not self.table.review))
            was_seen = await self._apply(self.table.work)


class Lobby:
    """With several people there is one table. Otherwise every visitor gets one.

    Each is kept in `folder`, and comes back from there when one of its links is asked for.
    """

    def __init__(self, setup: Setup, folder: Path) -> None:
        self._setup, self._folder, self._admitting = setup, folder, asyncio.Lock()
        self._seats: dict[str, tuple[Host, int]] = {}  # by the digest of a link
        self._kept: dict[str, Journal] = {}  # the same, for tables that are only on disk
        for journal in journals_in(folder):
            try:
                links = journal.read()[0].get("links", ())
                self._kept |= {digest: journal for own in links for digest in own}
            except SparringError as error:
                _report(error)
        self.goes_on, self.links = bool(self._kept), list[str]()
        if setup.people > 1:
            journal = next(iter(self._kept.values()), None) or self._new_journal()
            self.links, self._kept = self._admit(Host(Table(setup), journal)).links, {}

    async def seat_of(self, link: str) -> tuple[Host, int]:
        if (digest := digest_of(link)) in self._kept:
            async with self._admitting:
                if digest in self._kept:
                    await self._open(self._kept[digest])
                    del self._kept[digest]
        if digest not in self._seats:
            raise RefusedError("There is no such seat at this server.", 404)
        return self._seats[digest]

    async def open_table(self) -> str:
        if self.links:
            raise RefusedError("Each seat has its own link. Ask whoever started the game.", 403)
        async with self._admitting:
            return (await self._open(self._new_journal())).links[0]

    async def close(self) -> None:
        hosts, self._seats, self._kept = {host for host, _ in self._seats.values()}, {}, {}
        for host in hosts:
            await host.close()

    def _new_journal(self) -> Journal:
        return Journal(self._folder / f"{secrets.token_hex(8)}.jsonl")

    async def _open(self, journal: Journal) -> Host:
        if len(self._seats) >= MOST_TABLES:
            await self._make_room()
        return self._admit(await asyncio.to_thread(_hosted, self._setup, journal))

    def _admit(self, host: Host) -> Host:
        self._seats |= {x: (host, person) for person, own in enumerate(host.digests) for x in own}
        return host

    async def _make_room(self) -> None:
        for digest, (host, _) in self._seats.items():
            if host.is_abandoned():
                del self._seats[digest]
                if host.is_mid_game:
                    self._kept[digest] = host.journal
                else:
                    host.journal.discard()
                return await host.close()
        raise RefusedError(f"All {MOST_TABLES} tables are in use. Try again later.", 503)


def _hosted(setup: Setup, journal: Journal) -> Host:
    try:
        return Host(Table(setup), journal)
    except Exception as error:
        _report(error)
        raise RefusedError(FAILED, 500) from None


def _report(error: Exception) -> None:
    """Tell only the terminal, since the text may hold what is hidden."""
    is_explained = isinstance(error, SparringError)
    notify(f"Error: {error}" if is_explained else "".join(traceback.format_exception(error)))
