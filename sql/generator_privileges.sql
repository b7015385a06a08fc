\set SHOW_CONTEXT never
\pset null (null)
CREATE ROLE regress_owner;
CREATE ROLE "regress_App";
CREATE ROLE regress_group;

SET ROLE regress_owner;
SELECT snowflake_nextval() > 0 AS anybody_may;
SELECT segment_create('t');
RESET ROLE;
GRANT CREATE ON SCHEMA idgen TO regress_owner, "regress_App";
SET ROLE regress_owner;
SELECT segment_create('t'), snowflake_create('s');
SELECT segment_next('t');

-- a stranger can look at the definitions, and no more
SET ROLE "regress_App";
SELECT segment_next('t');
SELECT segment_currval('t');
SELECT segment_batch('t', 1);
SELECT segment_reserve('t', 1);
SELECT snowflake_nextval('s');
SELECT segment_grant('t', 'regress_App');
SELECT biz_tag, step, max_id, ids_left, share_used FROM idgen.segment_status;
SELECT generator, layout, mark, lead FROM idgen.snowflake_status WHERE generator = 's';
SELECT max_id, last_id FROM idgen_internal.segment_state('t');

-- a grantee can draw, and no more
SET ROLE regress_owner;
SELECT segment_grant('t', 'regress_App'), snowflake_grant('s', 'public');
SELECT segment_grant('t', 'regress_nobody');
SELECT segment_grant('t', NULL);
SELECT segment_revoke('nothing', 'public');
SELECT snowflake_grant(NULL, 'public');
SELECT snowflake_revoke('s', 'regress_nobody');
SET ROLE "regress_App";
SELECT segment_next('t'), snowflake_nextval('s') > 0 AS drew;
SELECT biz_tag, max_id FROM idgen.segment_status;
SELECT segment_alter('t', step => 1);
SELECT segment_advance('t', 5000);
SELECT segment_drop('t');
SELECT segment_revoke('t', 'regress_owner');
SELECT snowflake_alter('s', spread => false);
SELECT snowflake_advance('s', 1);
SELECT snowflake_advance('default', 1);
SELECT snowflake_drop('s');
INSERT INTO idgen.segments (biz_tag, step) VALUES ('t', 1);
INSERT INTO idgen.snowflakes (generator) VALUES ('s');
DELETE FROM idgen.segments;

-- a revoke, a lost membership and SET ROLE all take effect within a transaction
RESET ROLE;
CREATE FUNCTION draw() RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN RETURN segment_next('t'); END $$;
BEGIN;
SELECT draw();
SET ROLE regress_group;
SELECT draw();
ROLLBACK;
BEGIN;
SET ROLE "regress_App";
SELECT draw();
RESET ROLE;
SELECT segment_revoke('t', 'regress_App');
SET ROLE "regress_App";
SELECT draw();
COMMIT;
SELECT segment_revoke('t', 'regress_App'), snowflake_revoke('s', 'public');
GRANT USAGE ON SEQUENCE idgen.seg_t TO regress_group;
GRANT regress_group TO "regress_App";
BEGIN;
SET ROLE "regress_App";
SELECT draw();
RESET ROLE;
REVOKE regress_group FROM "regress_App";
SET ROLE "regress_App";
SELECT draw();
ROLLBACK;
SET ROLE "regress_App";
SELECT snowflake_nextval('s');
SET idgen.node_id = 1;
RESET ROLE;

-- default privileges
ALTER DEFAULT PRIVILEGES FOR ROLE regress_owner IN SCHEMA idgen GRANT USAGE ON SEQUENCES TO "regress_App";
SET ROLE regress_owner;
SELECT segment_create('later');
SET ROLE "regress_App";
SELECT segment_next('later');

SET ROLE regress_owner;
SELECT segment_drop('t'), segment_drop('later'), snowflake_drop('s');
RESET ROLE;
DROP FUNCTION draw;
DROP OWNED BY regress_owner;
DROP OWNED BY "regress_App", regress_group;
DROP ROLE regress_owner, "regress_App", regress_group;
