\set SHOW_CONTEXT never
\set nist '\\x2B7E151628AED2A6ABF7158809CF4F3C'
SELECT idgen.key_create('k', :'nist'),
       idgen.key_create('k192', :'nist'::bytea || '\xEF4359D8D580AA4F'),
       idgen.key_create('k256', :'nist'::bytea || '\xEF4359D8D580AA4F7F036D6F04FC6A94');

-- known answers, and NIST's samples 1, 4 and 7
SELECT short_code_encode(1, 'k'), short_code_decode('TE7rfXp', 'k'),
       short_code_try_decode('TE7rfXp', 'k');
SELECT key, short_code_encode(123456789, key, length => 10, alphabet => '0123456789')
FROM unnest('{k,k192,k256}'::text[]) AS key;

-- NULL gives NULL, but a NULL alphabet is base 62
SELECT short_code_encode(NULL, 'k') AS id, short_code_encode(1, NULL) AS key,
       short_code_encode(1, 'k', NULL) AS length, short_code_encode(1, 'k', 7, NULL) AS alphabet;
SELECT short_code_decode(NULL, 'k'), short_code_decode('TE7rfXp', NULL),
       short_code_try_decode(NULL, 'k'), short_code_try_decode('TE7rfXp', NULL);

-- lengths and alphabets that change from row to row; the unit is a character
SELECT code, length(code), short_code_decode(code, 'k', alphabet) AS id
FROM (VALUES (123456789, 10, '0123456789'), (123456789, 10, '〇一二三四五六七八九'),
             (123456789, 10, '0é𝟚3456789'), (1, 7, NULL), (123456789, 10, '9876543210'))
         AS v (id, length, alphabet),
     short_code_encode(id, 'k', length, alphabet) AS code;
SELECT count(*), bool_and(length(code) = n AND short_code_decode(code, 'k') = id) AS round_trip
FROM generate_series(4, 32) AS n,
     unnest(ARRAY[0, least(62::numeric ^ n - 1, 9223372036854775807)::bigint]) AS id,
     short_code_encode(id, 'k', n) AS code;
SELECT string_agg(chr(65536 + i), '') AS largest FROM generate_series(1, 65536) AS i \gset
SELECT short_code_decode(short_code_encode(4294967295, 'k', 2, :'largest'), 'k', :'largest');

-- bad IDs, lengths and alphabets
SELECT short_code_encode(-1, 'k');
SELECT short_code_encode(3521614606208, 'k');
SELECT short_code_encode(1, 'k', 3);
SELECT short_code_encode(1, 'k', 33);
SELECT short_code_encode(1, 'k', 4294967303);
SELECT short_code_encode(1, 'k', 5, '0123456789');
SELECT short_code_encode(1, 'k', 7, '');
SELECT short_code_encode(1, 'k', 7, '中');
SELECT short_code_encode(1, 'k', 7, :'largest' || 'a');
SELECT short_code_encode(1, 'k', 7, repeat('ab', 1000000));
SELECT short_code_encode(1, 'k', 7, '0123456789ABCDEF0');
SELECT short_code_encode(1, 'k', 7, '一二三二');

-- named alphabets. A spelling in which no letter repeats is an alphabet of those letters.
SELECT a, code, short_code_decode(code, 'k', a)
FROM unnest(ARRAY['crockford', ' Crockford ', '0123456789ABCDEFGHJKMNPQRSTVWXYZ', 'no-vowels',
                  'NO-VOWELS', 'NO-vowels']) AS a,
     short_code_encode(1, 'k', 7, a) AS code;
SELECT bool_and(short_code_decode(typed, 'k', 'crockford') = id) AS forgives,
       bool_and(short_code_encode(id, 'k', 7, 'no-vowels') !~* '[aeiouy0134]') AS no_vowels
FROM generate_series(1, 2000) AS id, short_code_encode(id, 'k', 7, 'crockford') AS code,
     unnest(ARRAY[lower(code), translate(code, '01', 'OI'), translate(code, '01', 'ol'),
                  E' \t' || overlay(code PLACING '-' FROM 4 FOR 0) || E'\n']) AS typed;
SELECT short_code_try_decode('abc-def', 'k', '0123456789ABCDEFGHJKMNPQRSTVWXYZ') AS not_by_name;
SELECT short_code_decode('ABC-DEU', 'k', 'crockford');
SELECT short_code_decode('-------', 'k', 'crockford');
SELECT short_code_encode(1, 'k', 99, 'no-vowels');

-- bad codes
SELECT short_code_decode('TE7rfX-', 'k');
SELECT short_code_decode('TE7rfXé', 'k');
SELECT short_code_decode('', 'k');
SELECT short_code_decode('abc', 'k');
SELECT short_code_decode(repeat('a', 33), 'k');
SELECT short_code_decode('zzzzzzzzzzzzzzzz', 'k');
SELECT count(*), count(short_code_try_decode(code, 'k')) AS decoded
FROM unnest(ARRAY['TE7rfX-', 'TE7rfXé', ' TE7rfXp', '', 'abc', repeat('a', 33),
                  'zzzzzzzzzzzzzzzz', repeat('a', 5000000)]) AS code;

-- short_code_try_decode forgives only the code
SELECT short_code_try_decode('-', 'missing');
SELECT short_code_try_decode('-', 'k', 'aa');

-- short_code draws an ID, but not for a call that is refused
SELECT segment_create('links'), segment_create('late', start => 14776335);
SELECT short_code(NULL, 'k'), short_code('links', NULL), short_code('links', 'k', NULL);
SELECT short_code('links', 'missing');
SELECT short_code('links', 'k', 3);
SELECT short_code('links', 'k', alphabet => 'aa');
SELECT short_code('missing', 'k');
CREATE TABLE links (code text PRIMARY KEY DEFAULT short_code('links', 'k'));
INSERT INTO links DEFAULT VALUES RETURNING code, segment_currval('links');
INSERT INTO links SELECT FROM generate_series(2, 3000);
SELECT count(*), min(id), max(id) FROM links, short_code_decode(code, 'k') AS id;
SELECT tag, short_code_decode(short_code(tag, 'k', 4), 'k')
FROM unnest('{links,late,links}'::text[]) AS tag;
SELECT short_code('late', 'k', 4);
SELECT idgen.key_drop('k');
SELECT segment_drop('links');
BEGIN READ ONLY;
SELECT short_code('links', 'k');
ROLLBACK;
BEGIN;
CREATE ROLE regress_shortener;
SELECT idgen.key_grant('k', 'regress_shortener');
SET ROLE regress_shortener;
SELECT short_code('links', 'k');
ROLLBACK;
DROP TABLE links;
SELECT segment_drop('links'), segment_drop('late');

SET client_min_messages = error;
SELECT idgen.key_drop('k'), idgen.key_drop('k192'), idgen.key_drop('k256');
