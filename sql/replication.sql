-- Subscribers themselves are in test/cluster/test_logical.py.
\set SHOW_CONTEXT never
SET idgen.node_id = 0;
SET client_min_messages = error;

-- A key and a publication that includes it are refused in either order.
CREATE PUBLICATION regress_all FOR ALL TABLES;
SELECT idgen.key_create('first');
\set VERBOSITY terse
DROP PUBLICATION regress_all;
SELECT idgen.key_create('first');
CREATE PUBLICATION regress_all FOR ALL TABLES;
CREATE PUBLICATION regress_key FOR TABLE idgen.key_first;
CREATE PUBLICATION regress_tags FOR TABLE idgen.segments, idgen.key_;
ALTER PUBLICATION regress_tags ADD TABLE idgen.key_first;
SET session_replication_role = replica;
ALTER PUBLICATION regress_tags SET TABLE idgen.key_first;
RESET session_replication_role;

-- Only a superuser can allow it.
CREATE ROLE regress_publisher;
SET ROLE regress_publisher;
SET idgen.publish_secrets = on;
RESET ROLE;
DROP ROLE regress_publisher;
SET idgen.publish_secrets = on;
CREATE PUBLICATION regress_key FOR TABLE idgen.key_first;
CREATE PUBLICATION regress_all FOR ALL TABLES;
SELECT idgen.key_create('second');
SELECT severity, object, problem FROM idgen.health WHERE problem LIKE 'publication%';
RESET idgen.publish_secrets;
SELECT severity, object, problem FROM idgen.health WHERE problem LIKE 'publication%';

-- What has a key from before can be changed, but gets no new secret.
CREATE PUBLICATION regress_none;
ALTER PUBLICATION regress_key ADD TABLE idgen.segments;
ALTER PUBLICATION regress_all SET (publish = 'insert');
ALTER PUBLICATION regress_key DROP TABLE idgen.key_first;
SELECT idgen.key_create('second', if_not_exists => true);
DELETE FROM idgen.key_second;
SELECT idgen.key_create('second');
\set VERBOSITY default
RESET client_min_messages;
DROP PUBLICATION regress_tags, regress_key, regress_all, regress_none;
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
