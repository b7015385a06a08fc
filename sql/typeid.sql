\set SHOW_CONTEXT never
CREATE EXTENSION pg_idgen_formats;
SET timezone = 'UTC';
SET datestyle = 'ISO';
\pset null (null)
\set id '''cus_01h455vb4pex5vsknk084sn02q'''

-- Input, output and the stored size
CREATE TABLE samples (id typeid);
INSERT INTO samples VALUES
    (:id), ('00000000000000000000000000'), ('a__b_7zzzzzzzzzzzzzzzzzzzzzzzzz'), (NULL);
SELECT id, pg_column_size(id), typeid_prefix(id), typeid_decode(id), typeid_timestamp(id)
FROM samples;
SELECT to_json(typeid :id), ARRAY[typeid :id], encode(typeid_send(:id), 'escape');
SELECT length(typeid_new(repeat('a', 63))::text), length(typeid_new('')::text), typeid_new(NULL);
SELECT typeid 'cus_01H455VB4PEX5VSKNK084SN02Q';
SELECT typeid ' cus_01h455vb4pex5vsknk084sn02q';
SELECT typeid 'cus_81h455vb4pex5vsknk084sn02q';
SELECT typeid '01890a5d-ac96-774b-bcce-b302099a8057';
SELECT typeid '';
SELECT typeid_new('cus_');

-- New IDs rise with uuid_v7()
SELECT uuid_v7() AS before, typeid_new('cus') AS made, uuid_v7() AS after \gset
SELECT typeid :'made'::uuid BETWEEN :'before' AND :'after' AS rises, typeid_prefix(:'made');

-- Casts. A value is assigned across types, but never compared across them.
CREATE TABLE casts (id typeid, as_text text, as_uuid uuid);
INSERT INTO casts VALUES (text :id, typeid :id, typeid :id);
INSERT INTO casts (id) VALUES (varchar :id);
TABLE casts;
INSERT INTO casts (id) VALUES (text 'cus_');
\set VERBOSITY sqlstate
INSERT INTO casts (id) SELECT as_uuid FROM casts;
SELECT FROM casts WHERE id = as_uuid;
SELECT FROM casts WHERE id = as_text;
\set VERBOSITY default

-- Decoding with a prefix
SELECT typeid_decode(:id, 'cus'), typeid_decode(typeid :id, prefix => 'cus');
SELECT typeid_decode('01h455vb4pex5vsknk084sn02q', ''), typeid_decode(:id, NULL);
SELECT typeid_decode(:id, 'inv');
SELECT typeid_decode(typeid :id, '');
SELECT typeid_decode('cus_1', 'cus');
SELECT typeid_decode(:id, 'cus_');
SELECT t, typeid_try_decode(t, 'cus')
FROM unnest(ARRAY[:id, 'inv_01h455vb4pex5vsknk084sn02q', 'cus_x_01h455vb4pex5vsknk084sn02q',
                  '01h455vb4pex5vsknk084sn02q', upper(:id), :id || ' ', 'favicon.ico', '', NULL]) t;
SELECT typeid_try_decode('', '') AS empty, typeid_try_decode(:id, NULL) AS no_prefix;
SELECT id, typeid_try_decode(id, 'cus'), typeid_is_valid(id), typeid_is_valid(id, 'cus') AS of_cus
FROM samples;
SELECT typeid_try_decode('favicon.ico', 'Cus');

-- What has no type is text, as are the other kinds of string
PREPARE untyped AS SELECT typeid_prefix($1), typeid_decode($2), typeid_is_valid($3);
SELECT parameter_types FROM pg_prepared_statements;
SELECT typeid_is_valid('no'), typeid_prefix(varchar :id), typeid_prefix(name :id),
       typeid_prefix(NULL);

-- Times
SELECT typeid_timestamp(:id), typeid_timestamp(typeid_encode('a', uuid_v4())) AS of_version_4;
SELECT typeid_timestamp('cus');
SELECT low, high, typeid :id BETWEEN low AND high AS inside,
       typeid_timestamp(low) = typeid_timestamp(high) AS one_millisecond
FROM CAST('2023-06-30 03:34:18.5189' AS timestamptz) AS at,
     typeid_min('cus', at) AS low, typeid_max('cus', at) AS high;
SELECT typeid_min('cus', '1969-12-31');
SELECT typeid_max('cus', 'infinity');
SELECT typeid_max('Cus', now());

-- Each operator agrees with the text, also where one prefix begins another
WITH ids AS (
    SELECT typeid_encode(prefix, repeat(byte, 16)::uuid) COLLATE "C" AS t
    FROM unnest('{"",a,aa,a_a,a__a,a_z,ab,z}'::text[]) prefix, unnest('{00,61,80,ff}'::text[]) byte)
SELECT count(*), bool_and((x = y, x <> y, x < y, x <= y, x > y, x >= y)
                          = (a.t = b.t, a.t <> b.t, a.t < b.t, a.t <= b.t, a.t > b.t, a.t >= b.t)),
       bool_and(sign(typeid_cmp(x, y)) = sign(bttextcmp(a.t, b.t))) AS cmp
FROM ids a, ids b, CAST(a.t AS typeid) x, CAST(b.t AS typeid) y;

-- In a row that is too wide, the server compresses a typeid or moves it out of line
CREATE TABLE wide (id typeid PRIMARY KEY, filler text);
ALTER TABLE wide ALTER filler SET STORAGE plain;
INSERT INTO wide
SELECT typeid_encode(repeat('a', 63), md5(n::text)::uuid), repeat('x', n)
FROM generate_series(8040, 8110) AS n;
SELECT count(*) FILTER (WHERE pg_column_size(id) < 79) > 0 AS some_compressed,
       pg_relation_size((SELECT reltoastrelid FROM pg_class WHERE oid = 'wide'::regclass)) > 0
           AS some_out_of_line,
       array_agg(id ORDER BY id) = array_agg(id ORDER BY id::text COLLATE "C") AS sorted,
       bool_and(id = id::text::typeid AND typeid_hash(id) = typeid_hash(id::text::typeid)) AS same,
       bool_and(id::uuid = md5(length(filler)::text)::uuid) AS whole
FROM wide;

DROP TABLE samples, casts, wide;
DROP EXTENSION pg_idgen_formats;
