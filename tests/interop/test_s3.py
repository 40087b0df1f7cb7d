"""Parts on a real S3 server: the same answers as from the local disk, through outages and crashes."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from leaks import assert_never_shown
from servers.relay import Relay
from servers.rollhouse import SqlError
from servers.s3 import ACCESS_KEY, REGION, SECRET_KEY
from servers.waiting import wait_for, wait_until_equal

# The first is long overdue for the cold volume, and the second never is.
OLD, NEW = "2020-01-01", "2090-01-01"
MOVE_RULE = "at + INTERVAL 30 DAY TO VOLUME 'cold'"
# Make ids that are unique, and in no order that could stand in for an index.
SCATTER, PRIME = 2_718_281_828_459, 9_999_999_999_971
QUERIES = [
    "SELECT toYYYYMM(at) AS month, count(), sum(n), uniqExact(id), max(id) FROM events GROUP BY month ORDER BY month",
    "SELECT * FROM events WHERE n BETWEEN 9000 AND 9003 ORDER BY at",
    "SELECT n FROM events WHERE id LIKE '%777%' ORDER BY n",
]


class Tiered:
    """A rollhouse whose policy `tiered` has the data directory as `hot`, and a bucket of its own as `cold`."""

    def __init__(self, rollhouse, s3, relay):
        self.rollhouse, self.s3, self.relay, self.bucket = rollhouse, s3, relay, s3.new_bucket()

    def start(self, secret_key=SECRET_KEY, **sections):
        self.rollhouse.process.environment["S3_SECRET"] = secret_key
        keys = {"access_key_id": ACCESS_KEY, "secret_access_key": "${S3_SECRET}"}
        disk = {"name": "s3", "url": f"s3://{self.bucket}/some/prefix", "endpoint": self.relay.url, "region": REGION}
        volumes = {"hot": "default", "cold": "s3"}
        self.rollhouse.configure(disk=[disk | keys], policy=[{"name": "tiered", "volumes": volumes}], **sections)
        self.rollhouse.start()

    def create_table(self, index=""):
        self.rollhouse.sql(f"""CREATE TABLE events (at DateTime, n Int64, id String {index})
            ENGINE = MergeTree PARTITION BY toYYYYMM(at) ORDER BY n SETTINGS storage_policy = 'tiered'""")

    def insert(self, day, rows=20_000, first=0):
        self.rollhouse.sql(f"""INSERT INTO events SELECT toDateTime('{day} 00:00:00') + number % 86400,
            number + {first} AS n, toString(n * {SCATTER} % {PRIME}) FROM numbers({rows})""")

    def add_move_rule(self):
        self.rollhouse.sql(f"ALTER TABLE events MODIFY TTL {MOVE_RULE}")

    def move_what_is_due(self):
        """Now, where the rule alone would let new parts settle for half a minute."""
        self.rollhouse.sql("ALTER TABLE events MATERIALIZE TTL")

    def move_old_partition(self):
        self.rollhouse.sql("ALTER TABLE events MOVE PARTITION 202001 TO VOLUME 'cold'")

    def answers(self):
        return [self.rollhouse.sql(query) for query in QUERIES]

    def parts(self):
        return self.rollhouse.rows("SELECT * FROM system.parts WHERE `table` = 'events' ORDER BY partition_id")

    def places(self):
        return [(part["partition_id"], part["disk_name"]) for part in self.parts()]

    def wait_for_one_copy_of_each(self, *places):
        """Until the live parts are these, and the data directory and the bucket hold their files and no others."""
        wait_until_equal(self.places, list(places))
        sizes = {
            disk: sorted(int(part["bytes_on_disk"]) for part in self.parts() if part["disk_name"] == disk)
            for disk in ("default", "s3")
        }
        local = self.rollhouse.folder / "data"
        wait_until_equal(lambda: len(list(local.rglob("*.parquet*"))), len(sizes["default"]))
        wait_until_equal(lambda: sorted(self.s3.objects(self.bucket).values()), sizes["s3"])


@pytest.fixture
def tiered(rollhouse, s3):
    with closing(Relay(s3.port)) as relay:
        yield Tiered(rollhouse, s3, relay)


@pytest.fixture
def filled(tiered):
    """With one old and one new part on the local disk."""
    tiered.start()
    tiered.create_table()
    tiered.insert(OLD)
    tiered.insert(NEW)
    return tiered


def test_a_ttl_moves_old_parts_merged_and_the_answers_stay(filled, rollhouse):
    for first in (20_000, 21_000):
        filled.insert(OLD, 1000, first)
    answers = filled.answers()
    filled.add_move_rule()
    filled.wait_for_one_copy_of_each(("202001", "s3"), ("209001", "default"))
    assert filled.relay.uploads == 1
    assert all(key.startswith("some/prefix/") for key in filled.s3.objects(filled.bucket))
    assert filled.answers() == answers
    rollhouse.restart()
    assert filled.answers() == answers
    assert_never_shown(rollhouse, SECRET_KEY)


def test_move_partition_goes_there_and_back_and_a_drop_empties_the_bucket(filled, rollhouse):
    answers = filled.answers()
    for destination, disk in [("VOLUME 'cold'", "s3"), ("DISK 'default'", "default"), ("DISK 's3'", "s3")]:
        rollhouse.sql(f"ALTER TABLE events MOVE PARTITION 209001 TO {destination}")
        assert filled.places() == [("202001", "default"), ("209001", disk)]
        assert filled.answers() == answers
        filled.wait_for_one_copy_of_each(("202001", "default"), ("209001", disk))
    rollhouse.sql("DROP TABLE events")
    filled.wait_for_one_copy_of_each()


def test_an_outage_delays_moves_and_fails_cold_queries_while_ingestion_goes_on(filled, rollhouse, s3, topic):
    filled.add_move_rule()
    filled.move_what_is_due()
    s3.kill()

    # A new process has nothing cached, and must start without S3.
    rollhouse.stop()
    filled.start(source=[topic.source(table="events", flush_interval="100ms")])
    topic.send(f'{{"at":"{day} 00:00:00","n":-1}}'.encode() for day in (NEW, "2020-02-01"))
    rollhouse.wait_for_answer("SELECT count() FROM events WHERE at >= '2020-02-01 00:00:00' AND n = -1", 2)
    with pytest.raises(SqlError, match="disk `?s3"):
        filled.answers()
    with pytest.raises(SqlError, match="disk `?s3"):
        filled.move_what_is_due()
    assert any("s3" in problem for problem in rollhouse.wait_for_health("degraded")["problems"])
    assert ("202002", "default") in filled.places()
    assert_never_shown(rollhouse, SECRET_KEY)

    s3.start()
    wait_for("the move that waited", lambda: ("202002", "s3") in filled.places())
    rollhouse.wait_for_health("ok")
    assert rollhouse.sql("SELECT count(), sum(n) FROM events") == f"40002\t{2 * sum(range(20_000)) - 2}"


def test_columns_are_listed_while_s3_is_down(filled, rollhouse):
    filled.move_old_partition()
    filled.relay.hangs_up = True
    rollhouse.restart()
    assert rollhouse.sql("SELECT name FROM system.columns WHERE `table` = 'events' ORDER BY position") == "at\nn\nid"


def test_an_s3_that_never_answers_holds_up_neither_inserts_nor_a_restart(filled, rollhouse, s3):
    with ThreadPoolExecutor() as background, s3.process.frozen():
        background.submit(filled.move_old_partition)
        wait_for("the upload to begin", lambda: filled.relay.uploads)
        filled.insert(NEW, 10, first=20_000)
        rollhouse.restart()
        assert rollhouse.sql("SELECT count(), max(n) FROM events") == "40010\t20009"
    filled.move_old_partition()
    assert ("202001", "s3") in filled.places()


def test_a_wrong_key_is_reported_and_moves_nothing(tiered, rollhouse):
    tiered.start(secret_key="wrong-secret-key-0e6d")
    tiered.create_table()
    tiered.insert(OLD)
    answers = tiered.answers()
    with pytest.raises(SqlError, match="403|SignatureDoesNotMatch") as refusal:
        tiered.move_old_partition()
    tiered.wait_for_one_copy_of_each(("202001", "default"))
    assert tiered.answers() == answers
    assert_never_shown(rollhouse, "wrong-secret-key-0e6d", also=str(refusal.value))


@pytest.mark.parametrize("step", ["half sent", "stored", "committed"])
def test_sigkill_during_a_move_leaves_one_live_copy_and_no_leftovers(filled, rollhouse, s3, step):
    answers = filled.answers()
    filled.relay.halt_upload(None if step == "committed" else step)
    with ThreadPoolExecutor() as background:
        background.submit(filled.move_old_partition)
        try:
            wait_for(step, lambda: filled.relay.halted.is_set() or ("202001", "s3") in filled.places())
            assert filled.answers() == answers
            assert len(s3.objects(filled.bucket)) == (0 if step == "half sent" else 1)
        finally:
            rollhouse.process.kill()

    filled.relay.halt_upload(None)
    rollhouse.start()
    assert filled.answers() == answers
    filled.wait_for_one_copy_of_each(("202001", "s3" if step == "committed" else "default"), ("209001", "default"))
    filled.move_old_partition()
    filled.wait_for_one_copy_of_each(("202001", "s3"), ("209001", "default"))
    assert filled.answers() == answers


def test_looking_up_an_id_with_a_bloom_filter_fetches_little(tiered, rollhouse):
    tiered.start()
    tiered.create_table(index=", INDEX by_id id TYPE bloom_filter(0.01) GRANULARITY 1")
    tiered.insert(OLD, rows=2_000_000)
    tiered.move_old_partition()
    rollhouse.restart()
    part_bytes = sum(int(part["bytes_on_disk"]) for part in tiered.parts())

    def share_fetched_for(n, settings=""):
        before = tiered.relay.fetched_bytes
        assert rollhouse.sql(f"SELECT n FROM events WHERE id = '{n * SCATTER % PRIME}' {settings}") == str(n)
        return (tiered.relay.fetched_bytes - before) / part_bytes

    # The first lookup also fetches the footer and the filters, which the later ones find in the cache.
    first, later = share_fetched_for(1), [share_fetched_for(n) for n in range(50_000, 2_000_000, 200_000)]
    unindexed = share_fetched_for(2, "SETTINGS use_skip_indexes = 0")
    print(f"of {part_bytes} bytes: first {first:.2%}, later {sum(later) / len(later):.2%}, unindexed {unindexed:.2%}")
    index_bytes = int(rollhouse.sql("SELECT data_compressed_bytes FROM system.data_skipping_indices"))
    assert first < index_bytes / part_bytes + 0.05 < 0.3
    assert sum(later) / len(later) < 0.02
    assert unindexed > 0.5
