"""Hands a wearer their data, erases it, and lets old data expire."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from wristline.fleet import store
from wristline.fleet.database import Database
from wristline.messages import Source, build_minute, format_time

_PAGE = 5000


def export(database: Database, wearer: str) -> Iterator[dict[str, Any]]:
    """Each merged minute in the shape of a `minute` message, then each set-aside message that names them."""
    sources: list[tuple[Source]] = database.query("SELECT source FROM wearers WHERE wearer = ?", wearer)
    sql = f"""SELECT minute, seconds, names FROM minutes WHERE wearer = ? AND source = ? AND minute > ?
        ORDER BY minute LIMIT {_PAGE}"""
    for (source,) in sorted(sources):
        after = -1
        while rows := database.query(sql, wearer, source, after):
            after = rows[-1][0]
            for minute, seconds, names in rows:
                record = store.to_record(seconds, names)
                message = build_minute(
                    record.seconds,
                    wearer=wearer,
                    gateway=record.gateways[0],
                    start_s=minute * 60,
                    model=record.models[0],
                    source=source,
                )
                yield msgspec.to_builtins(message) | {"gateways": record.gateways, "models": record.models}
    for _, received, topic, reason, payload in _set_aside_naming(database, wearer):
        yield {
            "wearer": wearer,
            "set_aside": reason,
            "received": format_time(received * 60, "seconds"),
            "topic": topic,
            # A message that is partly someone else's is erased with this wearer, but not shown to them.
            "payload": payload.decode(errors="replace") if _speaks_only_of(wearer, topic, payload) else None,
        }


def erase(database: Database, wearer: str) -> int | None:
    """Returns how many minutes went, or None if nothing of the wearer was ever here."""
    with database.transaction("alone"):
        [(count,)] = database.query("SELECT count(*) FROM minutes WHERE wearer = ?", wearer)
        messages = [row[:1] for row in _set_aside_naming(database, wearer)]
        digest = store.digest(wearer)
        if count or messages:
            for table in ("minutes", "quarters", "wearers"):
                database.query(f"DELETE FROM {table} WHERE wearer = ?", wearer)
            database.run_many("DELETE FROM set_aside WHERE number = ?", messages)
            database.query("DELETE FROM erased WHERE digest = ?", digest)
            database.query("INSERT INTO erased VALUES (?, ?)", digest, store.this_minute())
        elif not database.query("SELECT 1 FROM erased WHERE digest = ?", digest):
            return None
    # Also for a wearer who is already gone: an earlier erasure may have been cut short here.
    database.scrub()
    return int(count)


def expire(database: Database, before: int) -> Iterator[None]:
    """Deletes what is older than the quarter of the minute `before`, pausing after every few wearers."""
    before -= before % store.QUARTER
    everyone = [(wearer, source, before) for wearer, source, _ in store.list_wearers(database)]
    for start in range(0, len(everyone), 50):
        with database.transaction("alone"):
            for table, column in (("minutes", "minute"), ("quarters", "quarter"), ("wearers", "latest")):
                sql = f"DELETE FROM {table} WHERE wearer = ? AND source = ? AND {column} < ?"
                database.run_many(sql, everyone[start : start + 50])
        yield
    database.query("DELETE FROM set_aside WHERE received < ?", before)


def _set_aside_naming(database: Database, wearer: str) -> list[Any]:
    named = re.compile(rf'"wearer"\s*:\s*"{wearer}"'.encode())
    rows = database.query("SELECT number, received, topic, reason, payload FROM set_aside ORDER BY 1")
    return [row for row in rows if row[2].endswith(f"/{wearer}/minute") or named.search(row[4])]


def _speaks_only_of(wearer: str, topic: str, payload: bytes) -> bool:
    named = re.findall(rb'"wearer"\s*:\s*"([^"]*)"', payload)
    return topic.endswith(f"/{wearer}/minute") and set(named) <= {wearer.encode()}
