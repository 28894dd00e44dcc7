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
from typing import Any, NamedTuple

from sparring.runtime.errors import SparringError
from sparring.runtime.output import notify
from sparring.web.setup import Setup
from sparring.web.state import FAILED, state_of
from sparring.web.table import RefusedError, Table

MOST_TABLES, MOST_WAITING = 32, 16  # the second counts requests at one table
PAUSE_SECONDS = 0.35  # before the computer moves, so that people can follow
_POLL_SECONDS = 25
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

    def __init__(self, table: Table) -> None:
        self.table, self.links = table, [secrets.token_urlsafe(16) for _ in table.seats]
        self._thread, self._changed = ThreadPoolExecutor(1, "table"), asyncio.Condition()
        self._snapshots, self._has_work = self._outcome_of(lambda: None)
        self._worker: asyncio.Task[None] | None = None
        self._waiting, self._last_seen, self._is_closed = 0, time.monotonic(), False

    def is_abandoned(self) -> bool:
        match, idle = self.table.match, time.monotonic() - self._last_seen
        is_mid_game = match.mover is not None and self.table.tickets != [1] * len(self.links)
        return idle > (_IDLE_SECONDS_MID_GAME if is_mid_game else _IDLE_SECONDS_OTHERWISE)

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
        people = range(len(self.links))
        return [Snapshot.of(state_of(self.table, n)) for n in people], self.table.has_work

    def _keep_working(self) -> None:
        if self._has_work and (not self._worker or self._worker.done()):
            self._worker = asyncio.create_task(self._work())

    async def _work(self) -> None:
        was_seen = True
        while self._has_work:
            await asyncio.sleep(PAUSE_SECONDS * (was_seen and not self.table.review))
            was_seen = await self._apply(self.table.work)


class Lobby:
    """With several people there is one table. Otherwise every visitor gets one."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._opening = setup, 0
        self._seats: dict[str, tuple[Host, int]] = {}
        self.links = self._admit(Host(Table(setup))).links if setup.people > 1 else []

    def seat_of(self, link: str) -> tuple[Host, int]:
        if link not in self._seats:
            raise RefusedError("There is no such seat. The server may have been restarted.", 404)
        return self._seats[link]

    async def open_table(self) -> str:
        if self.links:
            raise RefusedError("Each seat has its own link. Ask whoever started the game.", 403)
        if len(self._seats) + self._opening >= MOST_TABLES:
            await self._make_room()
        self._opening += 1
        try:
            host = await asyncio.to_thread(_hosted, self._setup)
        finally:
            self._opening -= 1
        return self._admit(host).links[0]

    async def close(self) -> None:
        hosts, self._seats = {host for host, _ in self._seats.values()}, {}
        for host in hosts:
            await host.close()

    def _admit(self, host: Host) -> Host:
        self._seats |= {link: (host, person) for person, link in enumerate(host.links)}
        return host

    async def _make_room(self) -> None:
        for link, (host, _) in self._seats.items():
            if host.is_abandoned():
                del self._seats[link]
                return await host.close()
        raise RefusedError(f"All {MOST_TABLES} tables are in use. Try again later.", 503)


def _hosted(setup: Setup) -> Host:
    try:
        return Host(Table(setup))
    except Exception as error:
        _report(error)
        raise RefusedError(FAILED, 500) from None


def _report(error: Exception) -> None:
    """Tell only the terminal, since the text may hold what is hidden."""
    is_explained = isinstance(error, SparringError)
    notify(f"Error: {error}" if is_explained else "".join(traceback.format_exception(error)))
