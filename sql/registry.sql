-- With no registry set. test/cluster/test_registry*.py have the servers that the rest needs.
SELECT * FROM idgen.registry_status();
SELECT * FROM idgen.nodes;
SELECT idgen.node_release('gone');
SELECT idgen.node_release(NULL);

-- Settings
SELECT name, setting, unit, context FROM pg_settings
WHERE name ~ '^idgen\.(node_[^i]|max_clock_skew|registry_)' ORDER BY name;
SET idgen.node_registry = '';
ALTER SYSTEM SET idgen.node_assignment = 'stiky';
ALTER SYSTEM SET idgen.node_range = '9-1';
ALTER SYSTEM SET idgen.node_name = E'two\tcolumns';

-- A hub's side
BEGIN;
SET LOCAL synchronous_commit = off;
SELECT idgen.registry_attach(77, 600000);
SHOW synchronous_commit;
SHOW idle_session_timeout;
SELECT clock > 0 AS has_clock, number FROM idgen.registry_read(NULL);
SELECT idgen.registry_write(1, NULL, 77, 'a', 'sticky', 1, 2, 3, 4, 5) AS adds,
       idgen.registry_write(1, NULL, 77, 'b', 'sticky', 1, 2, 3, 4, 5) AS adds_again,
       idgen.registry_write(1, 1, 77, 'a', 'sticky', 1, 2, 3, 4, 253402300798999999) AS replaces,
       idgen.registry_write(1, 1, 77, 'b', 'sticky', 1, 2, 3, 4, 6) AS replaces_again,
       idgen.registry_write(2, NULL, 78, 'c', 'disposable', 1, 2, 3, 4, 5) AS of_no_session,
       idgen.registry_write(3, NULL, NULL, 'd', 'released', 1, 2, 3, 4, 5) AS absent;
SELECT number, version, is_live, name, assignment, holder, place, last_report, steady_since, horizon
FROM idgen.registry_read(NULL);
SELECT number FROM idgen.registry_read(3);
SELECT idgen_internal.registry_time(1767225600000001) = '2026-01-01 00:00:00.000001+00' AS is_exact;
\set VERBOSITY sqlstate
SELECT idgen.registry_write(4, NULL, 77, NULL, 'sticky', 1, 2, 3, 4, 5);
ROLLBACK;
\set VERBOSITY terse
SELECT pg_advisory_unlock_all();

-- Rights
CREATE ROLE regress_stranger;
SET ROLE regress_stranger;
SELECT count(*) FROM idgen.nodes;
SELECT count(*) FROM idgen.node_records;
SELECT idgen.node_release('gone');
SELECT idgen.registry_write(1, NULL, 77, 'a', 'sticky', 1, 2, 3, 4, 5);
SELECT idgen.registry_write(1, 1, 77, 'a', 'sticky', 1, 2, 3, 4, 5);
SELECT count(*) FROM pg_settings WHERE name = 'idgen.node_registry';
RESET ROLE;
DROP ROLE regress_stranger;
