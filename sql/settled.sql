\set SHOW_CONTEXT never
\pset null (null)
\pset format unaligned
\pset tuples_only on

-- with no writer open, it is the last ID drawn
SELECT segment_create('t', start => 100), snowflake_create('g');
SELECT segment_settled('t'), snowflake_settled('g'), segment_settled(NULL);
CREATE TABLE outbox (id bigint PRIMARY KEY DEFAULT segment_next('t'), event bigint DEFAULT snowflake_nextval());
INSERT INTO outbox SELECT FROM generate_series(1, 2000);
SELECT segment_settled('t'), snowflake_settled() = max(event) FROM outbox;
ANALYZE outbox;
EXPLAIN (COSTS OFF) SELECT id FROM outbox WHERE id > 2090 AND id <= segment_settled('t') ORDER BY id;

-- an open transaction holds it just below its first ID, also after a rollback to a savepoint
BEGIN;
SAVEPOINT s;
SELECT segment_next('t');
ROLLBACK TO s;
SELECT segment_next('t'), segment_settled('t');
SELECT kind, name, bound, since <= now() + '1 min', pid = pg_backend_pid(), transaction, gid FROM idgen.writers;
ROLLBACK;
SELECT segment_settled('t'), count(*) FROM idgen.writers;
SELECT segment_advance('t', 5000);
BEGIN READ ONLY;
SELECT segment_settled('t');
COMMIT;

-- a drop that is rolled back forgets no writer, and ALTER SEQUENCE gives nothing away
BEGIN;
SELECT segment_next('t');
SAVEPOINT s;
SELECT segment_drop('t', force => true), generators > 0 FROM idgen.shared_memory();
ROLLBACK TO s;
SELECT segment_next('t'), segment_settled('t');
COMMIT;
BEGIN;
ALTER SEQUENCE idgen.seg_t CACHE 1;
SELECT segment_settled('t');
ROLLBACK;

-- a new generator of the same name has a bound of its own
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT segment_settled('t');
SELECT segment_drop('t', force => true);
SAVEPOINT s;
SELECT segment_settled('t');
ROLLBACK TO s;
SELECT segment_create('t');
SELECT segment_settled('t') < segment_next('t') AS is_below_its_first_id;
ROLLBACK;

-- refusals
SELECT segment_settled('missing');
SELECT snowflake_settled('t');
SELECT segment_set('t', 'cache', '10');
SELECT segment_settled('t');
SELECT segment_set('t', 'cache', NULL);
CREATE SERVER regress_hub FOREIGN DATA WRAPPER idgen_postgres OPTIONS (host '127.0.0.1', port '1');
SELECT segment_create('remote', source => 'regress_hub');
SELECT segment_settled('remote');
CREATE ROLE regress_reader;
SET ROLE regress_reader;
SELECT segment_settled('t');
RESET ROLE;
GRANT SELECT ON SEQUENCE idgen.seg_t TO regress_reader;
SET ROLE regress_reader;
SELECT segment_settled('t');
RESET ROLE;

DROP TABLE outbox;
SELECT segment_drop('t'), segment_drop('remote'), snowflake_drop('g');
DROP SERVER regress_hub;
DROP ROLE regress_reader;
