CREATE EXTENSION pg_idgen_formats;
SET timezone = 'UTC';
SET datestyle = 'ISO';
\pset null (null)
\set id '''01890a5d-ac96-774b-bcce-b302099a8057'''

-- TypeID
SELECT t, typeid_prefix(t), typeid_decode(t)
FROM unnest(ARRAY['user', 'a__b', '']) prefix, typeid_encode(prefix, :id) t;
SELECT typeid_encode('max', repeat('f', 32)::uuid), length(typeid_generate(repeat('a', 63)));
SELECT uuid_v7() AS before, typeid_generate('user') AS made, uuid_v7() AS after \gset
SELECT typeid_decode(:'made') BETWEEN :'before' AND :'after' AS rises,
       uuid_version(typeid_decode(:'made'));
SELECT t, typeid_is_valid(t) AS any_prefix, typeid_is_valid(t, 'user') AS of_user
FROM unnest(ARRAY['user_01h455vb4pex5vsknk084sn02q', 'post_01h455vb4pex5vsknk084sn02q',
                  '01h455vb4pex5vsknk084sn02q', '_01h455vb4pex5vsknk084sn02q',
                  'user__01h455vb4pex5vsknk084sn02q', 'us3r_01h455vb4pex5vsknk084sn02q',
                  'user_01H455VB4PEX5VSKNK084SN02Q', 'user_olh455vb4pex5vsknk084sn02q',
                  'user_81h455vb4pex5vsknk084sn02q', 'user_01h455vb4pex5vsknk084sn02q ',
                  'user_01h455vb4pex5vsknk084sn02', '', NULL]) t;
SELECT typeid_generate('User');
SELECT typeid_encode(repeat('a', 64), :id);
SELECT typeid_decode('user_01H455VB4PEX5VSKNK084SN02Q');
SELECT typeid_prefix('_01h455vb4pex5vsknk084sn02q');

-- NanoID
SELECT nanoid() ~ '^[-_0-9A-Za-z]{21}$' AS usual, length(nanoid(1024)) AS longest,
       nanoid(9, 'äö€') ~ '^[äö€]{9}$' AS wide, nanoid(50, 'no-vowels') !~* '[aeiouy0134]' AS named,
       nanoid(NULL);
SELECT count(DISTINCT nanoid()) FROM generate_series(1, 10000);
SELECT bool_and(nanoid(5, a) ~ format('^[%s]{5}$', a)) FROM unnest('{ab,cd,ab,xyz}'::text[]) a;
SELECT nanoid(0);
SELECT nanoid(1025);
SELECT nanoid(5, 'abca');
SELECT nanoid(5, 'a');

-- KSUID
SELECT ksuid_timestamp(' 0ujtsYcgvSTl8PAuAdqWYSMnLOv ');
SELECT ksuid_min(at), ksuid_max(at)
FROM unnest('{2014-05-13 16:53:20, 2017-10-10 04:00:47.9, 2150-06-19 23:21:35}'::timestamptz[]) at;
SELECT count(DISTINCT k),
       bool_and(k COLLATE "C" BETWEEN ksuid_min(now()) AND ksuid_max(clock_timestamp())) AS is_now
FROM (SELECT ksuid() k FROM generate_series(1, 1000)) made;
SELECT ksuid_timestamp('aWgEPTl1tmebfsQzFP4bxwgy80W');
SELECT ksuid_min('2014-05-13 16:53:19.999');
SELECT ksuid_max('infinity');

-- ObjectId
SELECT object_id_timestamp(t || '0123456789ABCDEF')
FROM unnest('{00000000,7fffffff,80000000,FFFFFFFF}'::text[]) t;
SELECT count(DISTINCT o), bool_and(o ~ '^[0-9a-f]{24}$') AS is_hex,
       bool_and(object_id_timestamp(o) BETWEEN now() - interval '1 s' AND clock_timestamp())
           AS is_now
FROM (SELECT object_id() o FROM generate_series(1, 1000)) made;
SELECT object_id_timestamp('507f1f77bcf86cd79943901g');

-- TSID
SELECT n, tsid_encode(n), tsid_decode(tsid_encode(n)) = n AS returns
FROM unnest('{0, 38358284406638839, 9223372036854775807, -1}'::bigint[]) n;
SELECT tsid_decode(' ol226n0640j7q ');
SELECT tsid_decode('G000000000000');
SELECT tsid_decode('01226N0640J7');

-- UUIDs by name: the examples of RFC 9562
\set dns '''6ba7b810-9dad-11d1-80b4-00c04fd430c8'''
SELECT unnest(ARRAY[uuid_v3(:dns, name), uuid_v5(:dns, name), uuid_v8(:dns, name)])
FROM (VALUES ('www.example.com'), (NULL)) names (name);

-- Sqids
SELECT id, sqids_decode(id)
FROM (VALUES (sqids_encode('{1,2,3}')), (sqids_encode('{1,2,3}', min_length => 10)),
             (sqids_encode('{1,2,3}', blocklist => '{86RF07}')),
             (sqids_encode('{9223372036854775807}')), (sqids_encode('{}')), (sqids_encode(NULL)),
             (' 86Rf07 '), ('86Rf0!'), (repeat('ab', 20))) ids (id);
SELECT a, sqids_encode('{100}', a), sqids_decode(sqids_encode('{100}', a), a)
FROM unnest('{abc,0123456789,abc}'::text[]) a;
SELECT cardinality(sqids_decode(id, 'abc'))
FROM sqids_encode(array_fill(9223372036854775807, '{1000}'), 'abc') id;
-- As in the libraries, a word with a foreign character blocks nothing.
SELECT sqids_encode('{1,2,3}', blocklist => '{" 86Rf07", "86Rf07 ", ""}');
SELECT sqids_encode('{-1}');
SELECT sqids_encode('{1,NULL}');
SELECT sqids_encode('{{1},{2}}');
SELECT sqids_encode(array_fill(1, '{1001}'));
SELECT sqids_encode('{1}', 'ab');
SELECT sqids_encode('{1}', 'abcb');
SELECT sqids_encode('{1}', 'abcë');
SELECT sqids_encode('{1}', min_length => 256);
SELECT sqids_encode('{1}', blocklist => array_fill('word'::text, '{10001}'));
SELECT sqids_encode('{1}', blocklist => ARRAY[repeat('a', 256)]);
SELECT sqids_encode('{0}', 'abc', 3, '{cab,abc,bca}');
SELECT sqids_decode(repeat('a', 65001));

-- Hashids. Releases of psql disagree on the width of an emoji, so only the salt's length is shown.
SELECT length(salt) AS salt, n, id, hashids_decode(id, salt, n), hashids_decode(id, 'other', n) AS other_salt
FROM (VALUES ('', 0), ('pepper', 0), ('pepper', 12), ('é😀', 0), (NULL, 0)) v (salt, n),
     hashids_encode('{1001,7}', salt, n) id;
SELECT hashids_encode('{}'), hashids_decode(''), hashids_decode('jN!'), hashids_decode(' jNl '),
       hashids_encode('{255}', alphabet => '0123456789abcdef');
SELECT hashids_encode('{-1}');
SELECT hashids_encode('{1}', min_length => 10001);
SELECT hashids_decode('jNl', alphabet => '0123456789abcdee');
SELECT hashids_decode('jNl', alphabet => repeat('a', 1025));

DROP EXTENSION pg_idgen_formats;
