-- Nothing here contacts a source; test/cluster does that.
\set SHOW_CONTEXT never

-- Options
CREATE SERVER r FOREIGN DATA WRAPPER idgen_redis
    OPTIONS (host '/nonexistent', port '7000', db '2', key_prefix '', timeout '500 ms');
CREATE SERVER a FOREIGN DATA WRAPPER idgen_postgres
    OPTIONS (host '/nonexistent', port '7001', dbname 'ids', sslmode 'require', timeout '2');
CREATE SERVER "Hub B" FOREIGN DATA WRAPPER idgen_postgres OPTIONS (host '/nonexistent', port '7002');
CREATE USER MAPPING FOR PUBLIC SERVER r OPTIONS (user 'u', password 'p');
CREATE USER MAPPING FOR PUBLIC SERVER a OPTIONS (user 'u', password 'p', password_required 'off');

ALTER SERVER r OPTIONS (password 'p');
ALTER SERVER a OPTIONS (password 'p');
\set VERBOSITY terse
ALTER SERVER a OPTIONS (sslpassword 'p');
ALTER SERVER a OPTIONS (replication 'true');
ALTER SERVER a OPTIONS (password_required 'false');
ALTER USER MAPPING FOR PUBLIC SERVER a OPTIONS (host '/nonexistent');
ALTER USER MAPPING FOR PUBLIC SERVER a OPTIONS (SET password_required 'maybe');
ALTER FOREIGN DATA WRAPPER idgen_redis OPTIONS (host '/nonexistent');
ALTER SERVER r OPTIONS (SET host '');
ALTER SERVER r OPTIONS (SET port '0');
ALTER SERVER r OPTIONS (SET port '65536');
ALTER SERVER a OPTIONS (SET port '1x');
ALTER SERVER r OPTIONS (SET db '-1');
ALTER SERVER r OPTIONS (SET timeout '0');
ALTER SERVER r OPTIONS (SET timeout '-1 s');
ALTER SERVER r OPTIONS (SET timeout '25 hours');
ALTER SERVER r OPTIONS (SET timeout 'soon');
SELECT idgen_internal.redis_validator(ARRAY['host=' || repeat('x', 1000000)], 'pg_foreign_server'::regclass);
SELECT idgen_internal.redis_validator(ARRAY[NULL], 'pg_foreign_server'::regclass);
SELECT idgen_internal.postgres_validator(ARRAY['port'], 'pg_foreign_server'::regclass);
\set VERBOSITY default

-- Naming sources
CREATE FOREIGN DATA WRAPPER regress_other;
CREATE SERVER other FOREIGN DATA WRAPPER regress_other;
SELECT segment_create('redis', source => 'r'), segment_create('hubs', source => 'a, "Hub B"'),
       segment_create('local', source => '');
SELECT biz_tag, source, source IS NULL AS is_local, source_error, max_id
FROM idgen.segment_status WHERE biz_tag IN ('redis', 'hubs', 'local') ORDER BY 1;

SELECT segment_create('bad', source => 'missing');
SELECT segment_alter('local', source => 'missing');
SELECT segment_create('bad', source => 'other');
SELECT segment_create('bad', source => 'a,r');
SELECT segment_create('bad', source => 'a,a');
SELECT segment_create('bad', source => 'a,');
SELECT segment_create('bad', source => repeat('x', 64));
SELECT segment_create('bad', source => string_agg('s' || n, ',')) FROM generate_series(1, 17) n;

SELECT segment_reserve('hubs', 10);
SELECT idgen.source_init('hubs');
SELECT idgen.source_init('local');
SELECT idgen.source_init('missing');
SELECT idgen.source_init(NULL);
SELECT idgen.source_init('redis', NULL);
BEGIN READ ONLY;
SELECT idgen.source_init('redis');
ROLLBACK;

-- Rights
CREATE ROLE regress_source_user;
GRANT CREATE ON SCHEMA idgen TO regress_source_user;
SET ROLE regress_source_user;
CREATE SERVER mine FOREIGN DATA WRAPPER idgen_redis OPTIONS (host '/nonexistent', port '7000');
SELECT idgen.source_init('redis');
SELECT segment_create('mine', source => 'r');
SELECT segment_create('mine');
SELECT segment_alter('mine', source => 'r');
INSERT INTO idgen.segments (biz_tag, source) VALUES ('mine', 'r');
RESET ROLE;

-- However a definition got there, it is the owner's right that counts.
SELECT segment_alter('mine', source => 'r');
SELECT segment_next('mine');
SELECT segment_batch('mine', 1);
SELECT idgen.source_init('mine');
DELETE FROM idgen.segments WHERE biz_tag = 'mine';
SELECT segment_next('mine');

GRANT USAGE ON FOREIGN DATA WRAPPER idgen_redis, idgen_postgres TO regress_source_user;
SET ROLE regress_source_user;
CREATE SERVER mine FOREIGN DATA WRAPPER idgen_redis OPTIONS (host '/nonexistent');
CREATE SERVER mine FOREIGN DATA WRAPPER idgen_postgres OPTIONS (host '/nonexistent', port '7003');
\set VERBOSITY terse
ALTER SERVER mine OPTIONS (passfile 'f');
ALTER SERVER mine OPTIONS (service 's');
ALTER SERVER mine OPTIONS (sslcert 'f');
CREATE USER MAPPING FOR CURRENT_USER SERVER mine OPTIONS (sslkey 'f');
CREATE USER MAPPING FOR CURRENT_USER SERVER mine OPTIONS (password_required 'false');
\set VERBOSITY default
RESET ROLE;

-- No source has answered, so there is nothing to warn of or to acknowledge.
SELECT * FROM idgen_internal.source_warnings('redis', 'r');
SELECT idgen.acknowledge(' Source ');
SELECT idgen_internal.clear_source_losses('{redis,missing}');
SELECT idgen_internal.clear_source_losses('{NULL}');
SET ROLE regress_source_user;
SELECT idgen_internal.clear_source_losses('{redis}');
RESET ROLE;

-- A tag whose server is gone can be restored and altered, and draws once it is local again.
DROP SERVER "Hub B";
SELECT segment_next('hubs');
INSERT INTO idgen.segments (biz_tag, source) VALUES ('hubs', '"Hub B"');
SELECT segment_alter('hubs', step => 5);
SELECT segment_alter('hubs', source => '');
SELECT source IS NULL AS is_local, segment_next(biz_tag) FROM idgen.segments WHERE biz_tag = 'hubs';

SELECT count(segment_drop(tag)) FROM unnest(ARRAY['redis', 'hubs', 'local', 'mine']) tag;
DROP USER MAPPING FOR PUBLIC SERVER r;
DROP USER MAPPING FOR PUBLIC SERVER a;
DROP SERVER r, a, other, mine;
DROP FOREIGN DATA WRAPPER regress_other;
DROP OWNED BY regress_source_user;
DROP ROLE regress_source_user;
