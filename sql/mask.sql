\set SHOW_CONTEXT never
SELECT idgen.key_create('k', '\x2B7E151628AED2A6ABF7158809CF4F3C'),
       idgen.key_create('other', '\x000102030405060708090a0b0c0d0e0f');

-- known answers
SELECT id_mask(1, 'k'), id_mask(1, 'k', 53), id_mask(id => 1, key => 'k', bits => 63);
SELECT id_unmask(967355656107369710, 'k'), id_unmask(5067895193017599, 'k', 53);
SELECT id_mask(NULL, 'k'), id_mask(1, NULL), id_mask(1, 'k', NULL), id_unmask(NULL, 'missing');

-- both ends of every width, with the width and the key changing from row to row
SELECT count(*), bool_and(masked BETWEEN 0 AND top) AS in_range,
       bool_and(id_unmask(masked, key, bits) = id) AS round_trip
FROM generate_series(20, 63) AS bits, unnest('{k,other}'::text[]) AS key,
     LATERAL (SELECT (2::numeric ^ bits - 1)::bigint) AS t (top),
     unnest(ARRAY[0, 1, top - 1, top]) AS id, id_mask(id, key, bits) AS masked;
SELECT key, bits, id_mask(1, key, bits) = id_mask(1, 'k') AS is_k_63,
       id_mask(1, key, bits) = id_mask(1, 'other') AS is_other_63,
       id_mask(1, key, bits) = id_mask(1, 'k', 53) AS is_k_53
FROM (VALUES ('k', 63), ('other', 63), ('k', 53), ('k', 63), ('other', 63)) AS v (key, bits);

-- bad input
SELECT id_mask(-1, 'k');
SELECT id_unmask(-9223372036854775808, 'k');
SELECT id_mask(1048576, 'k', 20);
SELECT id_unmask(9007199254740992, 'k', 53);
SELECT id_mask(1, 'k', 19);
SELECT id_mask(1, 'k', 64);
SELECT id_mask(1, 'k', 4294967359);
SELECT id_mask(1, 'k', -9223372036854775808);
SELECT id_mask(1, 'K');
SELECT id_mask(1, '');

-- lookups use the index, and a generic plan does not keep the key
CREATE TABLE masked (id bigint PRIMARY KEY);
INSERT INTO masked SELECT generate_series(1, 5000);
ANALYZE masked;
SET plan_cache_mode = force_generic_plan;
PREPARE by_mask (bigint) AS SELECT id FROM masked WHERE id = id_unmask($1, 'k');
PREPARE by_code (text) AS SELECT id FROM masked WHERE id = short_code_try_decode($1, 'k');
PREPARE constant AS SELECT id_mask(1, 'k') = 967355656107369710 AS first_secret;
EXPLAIN (COSTS OFF) EXECUTE by_mask(967355656107369710);
EXPLAIN (COSTS OFF) EXECUTE by_code('TE7rfXp');
EXECUTE by_mask(967355656107369710);
EXECUTE by_code('TE7rfXp');
EXECUTE by_code('favicon.ico');
EXECUTE constant;
SELECT idgen.key_drop('k'), idgen.key_create('k');
EXECUTE constant;
DEALLOCATE ALL;
RESET plan_cache_mode;

-- base 62
SELECT base62_encode(0), base62_encode(61), base62_encode(62), base62_encode(9223372036854775807);
SELECT base62_encode(61, 1), base62_encode(61, width => 4), length(base62_encode(1, 255));
SELECT base62_decode('0'), base62_decode('000z'), base62_decode('AzL8n0Y58m7'),
       base62_decode(repeat('0', 1000000) || 'Z');
SELECT base62_encode(NULL), base62_encode(1, NULL), base62_decode(NULL);
SELECT base62_encode(-1);
SELECT base62_encode(62, 1);
SELECT base62_encode(1, -1);
SELECT base62_encode(1, 256);
SELECT base62_decode('');
SELECT base62_decode(' 1');
SELECT base62_decode('caf€');
SELECT base62_decode('AzL8n0Y58m8');

DROP TABLE masked;
SET client_min_messages = error;
SELECT idgen.key_drop('k'), idgen.key_drop('other');
