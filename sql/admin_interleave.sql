\set SHOW_CONTEXT never
\pset format unaligned

-- Above 3000 with delta 3, remainders 0, 1 and 2 begin at 3003, 3001 and 3002.
CREATE SEQUENCE s;
SELECT setval('s', 3000), idgen.interleave('s', 3, 0), nextval('s'), nextval('s');
SELECT setval('s', 3000), idgen.interleave('s', 3, 1), nextval('s'), nextval('s');
SELECT setval('s', 3000), idgen.interleave('s', 3, 2), nextval('s'), nextval('s');
-- A second call skips nothing, and delta 1 makes it plain again.
SELECT idgen.interleave('s', 3, 2), idgen.interleave('s', 3, 2), nextval('s');
SELECT idgen.interleave('s', 1, 0), nextval('s'), nextval('s');

-- It is transactional.
BEGIN;
SELECT idgen.interleave('s', 1000, 0);
ROLLBACK;
SELECT nextval('s');

-- Never used, negative, descending, cached, and a name that needs quotes
CREATE SEQUENCE unused START 10;
SELECT idgen.interleave('unused', 5, 0), nextval('unused'), nextval('unused');
CREATE SEQUENCE negative MINVALUE -100 START -10;
SELECT idgen.interleave('negative', 4, 1), nextval('negative'), nextval('negative');
CREATE SEQUENCE descending INCREMENT -1;
SELECT nextval('descending'), idgen.interleave('descending', 3, 2), nextval('descending'),
       nextval('descending');
CREATE SEQUENCE "It's ""cached""" CACHE 100;
\set cached '''"It''''s ""cached"""'''
SELECT nextval(:cached), idgen.interleave(:cached, 2, 0), nextval(:cached), nextval(:cached);

-- An identity column keeps its remainder through RESTART IDENTITY.
CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY);
INSERT INTO t SELECT FROM generate_series(1, 10);
SELECT idgen.interleave(pg_get_serial_sequence('t', 'id'), 3, 0);
INSERT INTO t SELECT FROM generate_series(1, 2) RETURNING id;
TRUNCATE t RESTART IDENTITY;
INSERT INTO t SELECT FROM generate_series(1, 2) RETURNING id;

-- The limits
SELECT setval('s', 9223372036854775805);
SELECT idgen.interleave('s', 10, 8);
SELECT idgen.interleave('s', 10, 7), nextval('s');
SELECT idgen.interleave('s', 1, 0);
SELECT idgen.interleave('unused', 9223372036854775807, 9223372036854775806);

-- Refusals
SELECT idgen.interleave(NULL, 2, 0);
SELECT idgen.interleave('s', 2, NULL);
SELECT idgen.interleave('s', 0, 0);
SELECT idgen.interleave('s', 2, 2);
SELECT idgen.interleave('s', 2, -1);
SELECT idgen.interleave('t', 2, 0);
SELECT idgen.interleave('idgen.snow_default', 2, 0);
ALTER SEQUENCE negative CYCLE;
SELECT idgen.interleave('negative', 2, 0);
CREATE ROLE regress_user;
GRANT ALL ON descending TO regress_user;
SET ROLE regress_user;
SELECT idgen.interleave('descending', 2, 0);
RESET ROLE;

DROP TABLE t;
DROP SEQUENCE s, unused, negative, descending, "It's ""cached""";
DROP ROLE regress_user;
