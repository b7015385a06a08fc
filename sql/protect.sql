\set SHOW_CONTEXT never
\pset format unaligned
-- This server does not preload the library; test_protect.py has one that does.
SELECT idgen.protect_sequences();
SELECT idgen.protect_sequences(NULL);
SELECT idgen.protect_sequences(false);
BEGIN READ ONLY;
SELECT idgen.protect_sequences(false);
ROLLBACK;
SELECT *, idgen_internal.sweep_sequences() FROM idgen_internal.protection();
SELECT * FROM idgen_internal.other_protected_sequences();
SELECT idgen_internal.begin_origin();
SELECT idgen_internal.lost_node_id(true);

CREATE SEQUENCE down INCREMENT -10;
CREATE DOMAIN key AS int;
CREATE TABLE t (a smallserial, b int GENERATED ALWAYS AS IDENTITY, c key DEFAULT nextval('down'),
                d bigint DEFAULT abs(nextval('down')), e bigint DEFAULT currval('down'));
SELECT sequence::regclass, attnum FROM idgen_internal.plain_columns() WHERE relid = 't'::regclass ORDER BY 2;
SELECT idgen_internal.move_other_sequence('down', -45), nextval('down');
SELECT idgen_internal.move_other_sequence('down', -5), nextval('down');
SELECT idgen_internal.move_other_sequence('down', NULL), nextval('down');
SELECT idgen_internal.move_other_sequence('t', 1);

CREATE ROLE regress_other;
SET ROLE regress_other;
SELECT idgen.protect_sequences(false);
SELECT idgen_internal.move_other_sequence('down', NULL);
RESET ROLE;
DROP ROLE regress_other;
DROP TABLE t;
DROP DOMAIN key;
DROP SEQUENCE down;
