\set SHOW_CONTEXT never
SELECT idgen.key_create('k', '\x2B7E151628AED2A6ABF7158809CF4F3C'), idgen.key_create('other');
\set id '''017f22e2-79b0-7cc3-98c4-dc0c0c07398f'''

-- Known answers. test_uuid_mask.py compares with another implementation of FF1.
SELECT id, masked, uuid_unmask(masked, 'k') = id AS returns
FROM unnest(ARRAY[:id, '00000000-0000-7000-8000-000000000000',
                  'ffffffff-ffff-7fff-bfff-ffffffffffff']::uuid[]) AS id,
     uuid_mask(id, 'k') AS masked;
SELECT uuid_mask(id => :id, key => 'other') <> uuid_mask(:id, 'k') AS by_key;
SELECT uuid_mask(NULL, 'k'), uuid_mask(:id, NULL), uuid_unmask(NULL, 'missing');

-- Bad input
SELECT uuid_mask(uuid_mask(:id, 'k'), 'k');
SELECT uuid_unmask(:id, 'k');
SELECT uuid_mask('017f22e2-79b0-7cc3-d8c4-dc0c0c07398f', 'k');
SELECT uuid_unmask('00000000-0000-0000-0000-000000000000', 'k');
SELECT uuid_mask(:id, 'K');

-- IDs of one millisecond show no order, and no common beginning
CREATE TABLE accounts (id uuid PRIMARY KEY, n int);
INSERT INTO accounts
SELECT (left(:id, 24) || lpad(to_hex(n), 12, '0'))::uuid, n FROM generate_series(1, 5000) AS n;
SELECT bool_and(uuid_version(masked) = 4) AS all_of_version_4,
       count(DISTINCT left(masked::text, 2)) AS first_bytes,
       abs(corr(n, get_byte(uuid_send(masked), 0))) < 0.05 AS unordered
FROM accounts, uuid_mask(id, 'k') AS masked;

-- A lookup needs the right to use the key, and uses the index, also under row security
ANALYZE accounts;
SELECT uuid_mask(id, 'k') AS masked FROM accounts WHERE n = 42 \gset
CREATE ROLE regress_reader;
GRANT SELECT ON accounts TO regress_reader;
ALTER TABLE accounts ENABLE ROW LEVEL SECURITY;
CREATE POLICY even ON accounts USING (n % 2 = 0);
SET plan_cache_mode = force_generic_plan;
PREPARE find (uuid) AS SELECT n FROM accounts WHERE id = uuid_unmask($1, 'k');
SET ROLE regress_reader;
EXECUTE find(:'masked');
RESET ROLE;
SELECT idgen.key_grant('k', 'regress_reader');
SET ROLE regress_reader;
EXPLAIN (COSTS OFF) EXECUTE find(:'masked');
EXECUTE find(:'masked');
RESET ROLE;

-- A default keeps its key from being dropped
ALTER TABLE accounts ADD shown uuid DEFAULT uuid_mask(uuid_v7(), 'other');
SELECT idgen.key_drop('other');
SELECT problem FROM idgen.health WHERE object ~ 'accounts|other';

DROP TABLE accounts;
SET client_min_messages = error;
SELECT idgen.key_drop('k'), idgen.key_drop('other');
DROP ROLE regress_reader;
