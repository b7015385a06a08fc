-- Without Citus; test/cluster has a real cluster.
\set SHOW_CONTEXT never

SELECT idgen.distribute();
SELECT idgen.node_id(), idgen_internal.citus_group(), idgen_internal.is_distributed();
SELECT idgen_internal.note_citus_worker(), idgen_internal.has_foreign_part('idgen.origin'),
       idgen_internal.has_foreign_part(0);

-- What a coordinator would send
CREATE ROLE regress_citus;
SELECT segment_create('sent', delta => 3, remainder => -1), segment_grant('sent', 'regress_citus');
SELECT o -> 'definition' -> 'source' AS source, o -> 'definition' -> 'remainder' AS remainder,
       o -> 'grants' AS grants
FROM idgen_internal.citus_object('segment', 'sent') o;
SELECT idgen_internal.citus_relation('seg_dropped'), idgen_internal.citus_objects();

-- Only a worker takes it.
SELECT idgen_internal.citus_set_object(idgen_internal.citus_object('segment', 'sent'));
SELECT idgen_internal.citus_set_relation('{"relation": "seg_sent"}');
SELECT idgen_internal.citus_join();
SELECT idgen_internal.citus_send_all();

-- Code that a read could run. A default is none.
CREATE FUNCTION twice(int) RETURNS int LANGUAGE sql IMMUTABLE RETURN $1 * 2;
CREATE TYPE mood AS ENUM ('calm');
CREATE FUNCTION mood_number(mood) RETURNS int LANGUAGE sql IMMUTABLE RETURN 1;
CREATE CAST (mood AS int) WITH FUNCTION mood_number;
CREATE TABLE with_default (n int DEFAULT twice(1) PRIMARY KEY);
CREATE TABLE with_check (n int CHECK (twice(n) > 0));
CREATE TABLE with_cast (n mood);
CREATE TABLE with_statistics (n int);
CREATE STATISTICS doubled ON (twice(n)) FROM with_statistics;
ALTER FUNCTION twice OWNER TO regress_citus;
ALTER FUNCTION mood_number OWNER TO regress_citus;
SELECT name, idgen_internal.has_untrusted_code(ARRAY[name])
FROM unnest('{with_default,with_check,with_cast,with_statistics,missing}'::text[]) name;
SELECT idgen_internal.is_read_as_caller('with_default');
DROP TABLE with_default, with_check, with_cast, with_statistics;
DROP CAST (mood AS int);
DROP FUNCTION twice, mood_number;
DROP TYPE mood;

-- The coordinator as a source
CREATE SERVER idgen_citus FOREIGN DATA WRAPPER idgen_citus OPTIONS (host 'elsewhere');
CREATE SERVER idgen_citus FOREIGN DATA WRAPPER idgen_citus OPTIONS (timeout '1 s');
SELECT segment_create('stranded', source => 'idgen_citus');
SELECT segment_next('stranded');

SELECT segment_drop('sent'), segment_drop('stranded');
DROP SERVER idgen_citus;
DROP ROLE regress_citus;
