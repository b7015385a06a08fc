-- Without Citus; test/cluster has a real cluster.
\set SHOW_CONTEXT never

SELECT idgen.distribute();
SELECT idgen.node_id(), idgen_internal.citus_group(), idgen_internal.is_distributed();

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

-- The coordinator as a source
CREATE SERVER idgen_citus FOREIGN DATA WRAPPER idgen_citus OPTIONS (host 'elsewhere');
CREATE SERVER idgen_citus FOREIGN DATA WRAPPER idgen_citus OPTIONS (timeout '1 s');
SELECT segment_create('stranded', source => 'idgen_citus');
SELECT segment_next('stranded');

SELECT segment_drop('sent'), segment_drop('stranded');
DROP SERVER idgen_citus;
DROP ROLE regress_citus;
