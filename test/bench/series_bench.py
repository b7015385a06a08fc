"""Series beside the counter table that people write by hand."""

from . import NOISE, Bench, Timer

SCHEMA = """
    SELECT series_create('s');
    CREATE TABLE attached (tenant text, n bigint);
    SELECT series_attach('s', 'attached', 'n', 'tenant');

    CREATE TABLE counts (scope text PRIMARY KEY, last bigint NOT NULL);
    CREATE FUNCTION next_by_hand(text) RETURNS bigint LANGUAGE plpgsql AS $$
    DECLARE
        n bigint;
    BEGIN
        INSERT INTO counts VALUES ($1, 1) ON CONFLICT (scope) DO UPDATE SET last = counts.last + 1
        RETURNING last INTO n;
        RETURN n;
    END $$;
    CREATE FUNCTION fill_by_hand() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        NEW.n := next_by_hand(NEW.tenant);
        RETURN NEW;
    END $$;
    CREATE TABLE by_hand (LIKE attached);
    CREATE TRIGGER fill BEFORE INSERT ON by_hand FOR EACH ROW EXECUTE FUNCTION fill_by_hand()"""
RESET = "TRUNCATE attached, by_hand, counts, idgen.ser_s"


def _transactions(b: Bench, script: str) -> Timer:
    def timer() -> float:
        report = b.server.pgbench(script, "-M", "prepared", "-T", 1)
        return 1e9 / float(report.partition("tps = ")[2].split()[0])

    return timer


def bench_series_one_row(b: Bench) -> None:
    b.db.execute(SCHEMA)
    for label, *scripts in (
        ("series_next", "SELECT series_next('s', 'a')", "SELECT next_by_hand('a')"),
        ("attached", "INSERT INTO attached VALUES ('a')", "INSERT INTO by_hand VALUES ('a')"),
    ):
        ours, theirs = (_transactions(b, script) for script in scripts)
        b.compare(f"{label} / by hand, one row per transaction", ours, theirs, cost=NOISE)


def bench_series_bulk(b: Bench) -> None:
    b.db.execute(SCHEMA)

    def insert(table: str, rows: int) -> Timer:
        query = f"INSERT INTO {table} SELECT 'a' FROM generate_series(1, {rows})"
        return b.statement(query, rows, before=RESET)

    label = "attached column / by hand, 10,000 rows in one scope"
    b.compare(label, insert("attached", 10_000), insert("by_hand", 10_000), speed=10, rounds=3)
    label = "attached column, per row: 200,000 rows / 20,000"
    b.compare(label, insert("attached", 200_000), insert("attached", 20_000), cost=1.25, rounds=5)


def bench_series_history(b: Bench) -> None:
    b.db.execute(SCHEMA)

    def load(rows: int) -> Timer:
        query = f"""INSERT INTO attached SELECT (n % ({rows} / 10))::text, n
                    FROM generate_series(1, {rows}) n ORDER BY hashint4(n)"""
        return b.statement(query, rows, before=RESET)

    label = "shuffled history, per row: 1,000,000 rows / 100,000"
    b.compare(label, load(1_000_000), load(100_000), cost=1.25, rounds=3)


def bench_series_scopes(b: Bench) -> None:
    b.db.execute(SCHEMA)

    def draw(scopes: int) -> Timer:
        query = f"SELECT count(series_next('s', n::text)) FROM generate_series(1, {scopes}) n"
        return b.statement(query, scopes, before=RESET)

    few, many = draw(100_000)(), draw(1_000_000)()
    b.ratio("a new scope: among 1,000,000 / 100,000", [many], [few], cost=1.25)
    size = b.db.value("SELECT pg_total_relation_size('idgen.ser_s')")
    b.report("disk per scope", size / 1_000_000, "bytes", at_most=200)
