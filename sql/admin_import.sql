\set SHOW_CONTEXT never
\pset format unaligned
CREATE VIEW tags AS
SELECT biz_tag, step, delta, remainder, description, segment_next(biz_tag)
FROM (SELECT * FROM idgen.segments ORDER BY 1) s;
CREATE PROCEDURE drop_tags() LANGUAGE sql AS 'SELECT segment_drop(biz_tag) FROM idgen.segments';

-- With max_id 2001, Leaf's row goes on at 2001 and TinyID's at 2002.
CREATE TABLE leaf (biz_tag varchar(128), max_id bigint, step int, description varchar(256),
                   update_time timestamp);
INSERT INTO leaf VALUES ('orders', 2001, 2000, 'Orders'), ('订单''s "tag"', 1, 10, NULL);
CREATE TABLE tiny (id int, biz_type varchar(63), begin_id bigint, max_id bigint, step int,
                   delta int, remainder int, version bigint);
INSERT INTO tiny VALUES (1, 'plain', 1, 2001, 100000, 1, 0, 1), (2, 'odd', 1, 2001, 100000, 2, 1, 1),
                        (3, 'narrow', 1, 2001, 2, 5, 0, 1);
SELECT * FROM idgen.import_segments('leaf', 'leaf');
SELECT * FROM idgen.import_segments('tiny', ' TinyID ');
TABLE tags;

-- Again: a tag moves forward, never back, and keeps its options.
SELECT segment_alter('orders', step => 7, delta => 2, remainder => 1, description => 'altered');
SELECT segment_alter('odd', delta => 3);
UPDATE leaf SET max_id = CASE biz_tag WHEN 'orders' THEN 50000 ELSE 0 END;
SELECT * FROM idgen.import_segments('leaf', 'leaf');
SELECT * FROM idgen.import_segments('tiny', 'tinyid');
SELECT * FROM tags WHERE biz_tag NOT IN ('odd', 'narrow');
SELECT * FROM idgen.import_segments('leaf', 'leaf', delta => 3, remainder => 1);

-- All or nothing: the last row is bad, so "new" is not made and "orders" does not move.
UPDATE leaf SET max_id = 900000 WHERE biz_tag = 'orders';
INSERT INTO leaf VALUES ('new', 1, 1), ('订单订单', 9223372036854775807, 1);
SELECT * FROM idgen.import_segments('leaf', 'leaf', headroom => 5);
SELECT idgen.counter('segment', 'new'), segment_next('orders');
DELETE FROM leaf WHERE biz_tag <> 'orders';

-- Only the owner advances a tag.
CREATE ROLE regress_user;
GRANT SELECT ON leaf TO regress_user;
SET ROLE regress_user;
SELECT * FROM idgen.import_segments('leaf', 'leaf');
SELECT * FROM idgen.import_segments('tiny', 'tinyid');
RESET ROLE;
ALTER TABLE leaf ENABLE ROW LEVEL SECURITY;
SET ROLE regress_user;
SELECT * FROM idgen.import_segments('leaf', 'leaf');
RESET ROLE;
CALL drop_tags();

-- Headroom and overrides
SELECT * FROM idgen.import_segments('leaf', 'leaf', headroom => 1000, delta => 3, remainder => 2);
SELECT * FROM idgen.import_segments('tiny', 'tinyid', headroom => 999, delta => 4, remainder => 3);
TABLE tags;
CALL drop_tags();

-- CosId stores the last ID that it reserved, and no step.
CREATE TABLE cosid (name varchar(100), "lastMaxId" bigint, last_fetch_time bigint);
INSERT INTO cosid VALUES ('shop.order', 300, 1700000000), ('shop.new', 0, 0), (' ', NULL, NULL);
SELECT * FROM idgen.import_segments('cosid', 'CosId');
SELECT segment_next('shop.order'), segment_next('shop.new');
TABLE tags;
CALL drop_tags();
INSERT INTO cosid VALUES ('shop.bad', -1, 0);
SELECT * FROM idgen.import_segments('cosid', 'cosid');
SELECT * FROM idgen.import_segments('leaf', 'cosid');
DROP TABLE cosid;

-- As loaded from a file: other spellings, everything text, blank and repeated lines
CREATE TABLE loaded ("Note" text, " STEP " char(12), "maxId" text, "Biz Tag" text, "DESC" text);
INSERT INTO loaded VALUES
    ('x', '1000', ' 2001 ', ' a ', 'first'), ('y', '1000.0', '2001.0', 'a', NULL),
    (NULL, '', NULL, ' ', NULL), (NULL, '1,000', '1,234,567', 'b', ''),
    (NULL, '+10', '1.234.567', 'c', NULL), (NULL, '10,00', U&'2\00A0001\00A0', 'd', NULL),
    (NULL, '010', '201605131024011015', 'e', NULL);
SELECT count(*) FROM idgen.import_segments('loaded', 'leaf');
CREATE VIEW typed AS
SELECT 'f'::bytea AS "BIZ_TYPE", 2001::numeric(20, 3) AS "MAX_ID", 10::float8 AS step,
       1::numeric(10, 3) AS delta, 0::smallint AS remainder;
SELECT count(*) FROM idgen.import_segments('typed', 'tinyid');
TABLE tags;
CALL drop_tags();

-- Bad rows
CREATE TABLE bad (biz_type text, max_id text, step text, delta text, remainder text);
SELECT * FROM idgen.import_segments('bad', 'tinyid');
CREATE FUNCTION try(VARIADIC rows text[]) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
BEGIN
    INSERT INTO bad SELECT v[1], v[2], v[3], v[4], v[5] FROM unnest(rows) r, string_to_array(r, ';') v;
    PERFORM idgen.import_segments('bad', 'tinyid');
    RETURN 'imported';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN btrim(concat_ws(' ', SQLSTATE, regexp_replace(SQLERRM, '(.)\1{30,}', '\1\1\1'), detail));
END
$$;
SELECT try('a;' || max_id || ';10;1;0')
FROM unnest(ARRAY['', 'max_id', '2001.5', '1.000', '2.01605E+17', 'NaN', '-1', '9223372036854775807',
                  '9223372036854775808', repeat('9', 1000000)]) max_id;
SELECT try('a;1;0;1;0') UNION ALL SELECT try('a;1;1;0;0') UNION ALL SELECT try('a;1;1;2;2')
UNION ALL SELECT try('a;1;1;2;-1') UNION ALL SELECT try(';1;1;1;0')
UNION ALL SELECT try(repeat('a', 129) || ';1;1;1;0')
UNION ALL SELECT try('a;1;10;1;0', 'a;2;10;1;0') UNION ALL SELECT try('a;1;10;2;0', 'a;1;10;2;1');

-- Bad tables and arguments
SELECT idgen.import_segments('tiny', 'leaf');
ALTER TABLE loaded ADD max_id int;
SELECT idgen.import_segments('loaded', 'leaf');
SELECT idgen.import_segments('idgen.snow_default', 'leaf');
SELECT idgen.import_segments(NULL, 'leaf');
SELECT idgen.import_segments('leaf', 'uid');
SELECT idgen.import_segments('leaf', 'leaf', headroom => -1);
SELECT idgen.import_segments('leaf', 'leaf', headroom => NULL);
SELECT idgen.import_segments('leaf', 'leaf', delta => 0);
SELECT idgen.import_segments('leaf', 'leaf', delta => 3, remainder => 3);
SELECT idgen.import_segments('leaf', 'leaf', delta => 3, remainder => -2);
SELECT count(*) FROM idgen.segments;

DROP VIEW tags, typed;
DROP TABLE leaf, tiny, loaded, bad;
DROP ROUTINE drop_tags, try;
DROP ROLE regress_user;
