\set SHOW_CONTEXT never
\set original :DBNAME
CREATE DATABASE regress_idgen_eject;
\c regress_idgen_eject
CREATE EXTENSION pg_idgen;
SELECT segment_create('orders', delta => 10, remainder => 3), idgen.key_create('secret');
CREATE TABLE orders (
    number bigint DEFAULT segment_next('orders'),
    masked bigint DEFAULT id_mask(1, 'secret'),
    receipt ulid PRIMARY KEY DEFAULT '01ARZ3NDEKTSV4RRFFQ69G5FAV');
INSERT INTO orders DEFAULT VALUES RETURNING number, receipt;

-- Refusals
SELECT idgen.eject(NULL);
SELECT idgen.eject();
ALTER TABLE orders DROP masked;
SELECT idgen.key_drop('secret');
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT idgen.eject();
ROLLBACK;
SELECT idgen_internal.hand_over('segment', 'orders');

-- A generated column moves only with consent.
CREATE TABLE events (
    id ulid, at timestamptz GENERATED ALWAYS AS (ulid_timestamp(id)) STORED, note text);
INSERT INTO events VALUES ('01ARZ3NDEKTSV4RRFFQ69G5FAV', DEFAULT, 'first');
SELECT idgen.eject(dry_run => true);
SELECT idgen.eject(false, NULL);
BEGIN;
SELECT count(*) > 0 AS ran FROM idgen.eject(dry_run => false, allow_reorder => true);
TABLE events;
ROLLBACK;
DROP TABLE events;

SELECT s FROM idgen.eject(dry_run => true) s WHERE s ~ '^(ALTER TABLE|SELECT)';
SELECT count(*) > 0 AS ran FROM idgen.eject();
SELECT idgen.eject();
DROP EXTENSION pg_idgen;
SELECT receipt, segment_next('orders') FROM orders;

\c :original
DROP DATABASE regress_idgen_eject;
