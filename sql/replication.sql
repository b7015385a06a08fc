-- Subscribers themselves are in test/cluster/test_logical.py.
SET idgen.node_id = 0;
SELECT idgen.key_create('first');
SET client_min_messages = error;
CREATE PUBLICATION regress_tags FOR TABLE idgen.segments;
CREATE PUBLICATION regress_key FOR TABLE idgen.key_first;
CREATE PUBLICATION regress_all FOR ALL TABLES;
RESET client_min_messages;
SELECT idgen.key_create('second');
SELECT severity, object, problem FROM idgen.health WHERE problem LIKE 'publication%';
DROP PUBLICATION regress_tags, regress_key, regress_all;
SELECT severity, object, problem FROM idgen.health WHERE problem LIKE 'publication%';
SELECT * FROM idgen_internal.pglogical_members();
SET client_min_messages = error;
SELECT idgen.key_drop('first'), idgen.key_drop('second');
RESET client_min_messages;

-- The role of a replica alone, as in a restore, discards nothing.
SELECT segment_create('kept');
SET session_replication_role = replica;
UPDATE idgen.segments SET step = 7 WHERE biz_tag = 'kept' RETURNING step;
DELETE FROM idgen.segments WHERE biz_tag = 'kept' RETURNING step;
INSERT INTO idgen.segments (biz_tag, step) VALUES ('kept', 8) RETURNING step;
RESET session_replication_role;
SELECT segment_drop('kept');
SELECT idgen_internal.ignore_replicated();
