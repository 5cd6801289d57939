"""The questions that take more than equality."""

import re

from delivery.store.team.rows import Channel, Copy, Item, Member, Message, Record
from delivery.store.team.session import Store


def halted(store: Store) -> bool:
    """As `halts.current`, but in the transaction, so that no stop falls between the look and the act."""
    return bool(store.value("SELECT 1 FROM halts WHERE lifted_at IS NULL"))


def holders(store: Store, digest: str) -> list[Member]:
    """Every member, past or present, that this key has stood for. Newest first."""
    sql = "JOIN member_keys k ON k.member_id = members.id WHERE k.digest = ? ORDER BY k.id DESC"
    return store.select(Member, sql, digest)


def sent_since(store: Store, channel: Channel, since: float) -> int:
    sql = "SELECT count(*) FROM messages WHERE channel_id = ? AND limited = 1 AND created_at > ?"
    return int(store.value(sql, channel.id, since))


def last_sent_at(store: Store, channel: Channel) -> float | None:
    sql = "SELECT max(created_at) FROM messages WHERE channel_id = ? AND limited = 1"
    found: float | None = store.value(sql, channel.id)
    return found


def start_afresh(store: Store, channel: Channel) -> None:
    """No message so far counts as a hop any more."""
    channel.fresh_from = store.value("SELECT max(id) FROM messages") or 0
    store.run("UPDATE channels SET fresh_from = ? WHERE id = ?", (channel.fresh_from, channel.id))
    store.run("UPDATE members SET chain = 0 WHERE channel_id = ?", [channel.id])


def lengthen_chain(store: Store, member: Member, chain: int) -> None:
    store.run("UPDATE members SET chain = ? WHERE id = ? AND chain < ?", (chain, member.id, chain))


def next_copies(store: Store, member: Member, most: int) -> list[Copy]:
    return store.select(Copy, "WHERE member_id = ? AND state = 'queued' ORDER BY id LIMIT ?", member.id, most)


def claimed(store: Store, member: int, token: str) -> list[Copy]:
    sql = "WHERE member_id = ? AND state IN ('in_flight', 'queued', 'failed') AND claim = ?"
    return store.select(Copy, sql, member, token)


def history(
    store: Store, channel: Channel, reader: Member | None, before: int | None, most: int
) -> list[Message]:
    """Oldest first. A reader sees what it sent, and what it has been handed."""
    sql = """WHERE channel_id = ?1 AND (?2 IS NULL OR id < ?2) AND (?3 IS NULL OR sender_id = ?3 OR EXISTS (
        SELECT 1 FROM message_copies c WHERE c.message_id = messages.id AND c.member_id = ?3
        AND c.state IN ('in_flight', 'delivered'))) ORDER BY id DESC LIMIT ?4"""
    return store.select(Message, sql, channel.id, before, reader and reader.id, most)[::-1]


def followers(store: Store, channel: Channel) -> list[Item]:
    """Unfinished items that follow a task."""
    sql = "WHERE channel_id = ? AND task != '' AND status NOT IN ('verified_complete', 'cancelled')"
    return store.select(Item, sql, channel.id)


def moves_by_members(store: Store, item: Item) -> int:
    """Since the operator last changed it. Evidence wakes no one, so it does not count."""
    sql = """SELECT count(*) FROM item_changes WHERE item_id = ?1 AND actor != 'system' AND "action" != 'evidence'
        AND id > (SELECT coalesce(max(id), 0) FROM item_changes WHERE item_id = ?1 AND actor = 'operator')"""
    return int(store.value(sql, item.id))


def same_agent(store: Store, one: int, other: int) -> bool:
    """Whether two members, perhaps of different channels, have a role, a session or a pin in common."""
    sql = """SELECT EXISTS (SELECT 1 FROM members a JOIN members b USING (role) WHERE a.id = ?1 AND b.id = ?2)
        OR EXISTS (SELECT 1 FROM member_keys a JOIN member_keys b USING (digest)
            WHERE a.member_id = ?1 AND b.member_id = ?2)"""
    return one == other or bool(store.value(sql, one, other))


def task_progress(store: Store, task_id: str) -> tuple[str, str, str] | None:
    """Its status, its pull request and its commit."""
    sql = """SELECT status, coalesce(pr_url, branch, ''), coalesce(json_extract(machine, '$.head'), '')
        FROM tasks WHERE id = ?"""
    row = store.run(sql, [task_id]).fetchone()
    return (row[0], row[1], row[2]) if row else None


def has_seat(store: Store, task_id: str) -> bool:
    """Whether the task's agent is still a team's master, or one of its members."""
    sql = "SELECT 1 FROM tasks WHERE id = ? AND json_extract(machine, '$.seat') IS NOT NULL"
    return store.run(sql, [task_id]).fetchone() is not None


def search(store: Store, query: str, kind: str | None, superseded: bool, most: int) -> list[Record]:
    """The best matches for every word of the query, or with no query the newest."""
    wanted = "(?1 IS NULL OR kind = ?1) AND (?2 OR superseded_by IS NULL)"
    if not query.strip():
        return store.select(Record, f"WHERE {wanted} ORDER BY id DESC LIMIT ?3", kind, superseded, most)
    found = []
    if words := re.findall(r"[^\W_]+", query):
        sql = f"""JOIN record_words ON record_words.rowid = records.id WHERE record_words MATCH ?4 AND {wanted}
            ORDER BY bm25(record_words, 4, 1) LIMIT ?3"""
        found = store.select(
            Record,
            sql,
            kind,
            superseded,
            most,
            " ".join(f'"{word}"' + "*" * (len(word) > 2) for word in words),
        )
    # The index knows neither symbols nor the words of a script that has no spaces.
    sql = f"WHERE instr(lower(title || ' ' || text), lower(?4)) AND {wanted} ORDER BY id DESC LIMIT ?3"
    literal = store.select(Record, sql, kind, superseded, most, query.strip())
    return [*found, *(record for record in literal if record not in found)][:most]
