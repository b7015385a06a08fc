-- The formats of pg_idgen_formats in PL/pgSQL, as one would write them without an extension. They
-- check less than ours do, and know only the default alphabets and one number.
CREATE EXTENSION pgcrypto;
CREATE SCHEMA pl;

CREATE FUNCTION pl.base32(bits varbit, alphabet text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    result text := '';
BEGIN
    FOR i IN 1 .. length(bits) BY 5 LOOP
        result := result || substr(alphabet, substring(bits FROM i FOR 5)::bit(5)::int + 1, 1);
    END LOOP;
    RETURN result;
END $$;

CREATE FUNCTION pl.number(id text, digits text) RETURNS bigint LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    result bigint := 0;
BEGIN
    FOR i IN 1 .. length(id) LOOP
        result := result * length(digits) + strpos(digits, substr(id, i, 1)) - 1;
    END LOOP;
    RETURN result;
END $$;

CREATE FUNCTION pl.digits(n bigint, digits text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    result text := '';
BEGIN
    LOOP
        result := substr(digits, (n % length(digits))::int + 1, 1) || result;
        n := n / length(digits);
        EXIT WHEN n = 0;
    END LOOP;
    RETURN result;
END $$;

CREATE FUNCTION pl.typeid_encode(prefix text, id uuid) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN prefix || '_' || pl.base32(B'00' || ('x' || encode(uuid_send(id), 'hex'))::bit(128),
                                      '0123456789abcdefghjkmnpqrstvwxyz');
END $$;

CREATE FUNCTION pl.typeid_generate(prefix text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    ms bytea := substr(int8send((extract(epoch FROM clock_timestamp()) * 1000)::bigint), 3);
    bytes bytea := overlay(uuid_send(gen_random_uuid()) PLACING ms FROM 1);
BEGIN
    RETURN pl.typeid_encode(prefix, encode(set_bit(set_bit(bytes, 52, 1), 53, 1), 'hex')::uuid);
END $$;

CREATE FUNCTION pl.typeid_decode(id text) RETURNS uuid LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    bits varbit := '';
BEGIN
    FOR i IN length(id) - 25 .. length(id) LOOP
        bits := bits || (strpos('0123456789abcdefghjkmnpqrstvwxyz', substr(id, i, 1)) - 1)::bit(5);
    END LOOP;
    RETURN encode(substr(varbit_send(substring(bits FROM 3)), 5), 'hex');
END $$;

CREATE FUNCTION pl.nanoid() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    bytes bytea := gen_random_bytes(21);
    alphabet text := '-_0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz';
    result text := '';
BEGIN
    FOR i IN 0 .. 20 LOOP
        result := result || substr(alphabet, (get_byte(bytes, i) & 63) + 1, 1);
    END LOOP;
    RETURN result;
END $$;

CREATE FUNCTION pl.ksuid() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    bytes bytea := gen_random_bytes(16);
    n numeric := floor(extract(epoch FROM clock_timestamp())) - 1400000000;
    result text := '';
BEGIN
    FOR i IN 0 .. 15 LOOP
        n := n * 256 + get_byte(bytes, i);
    END LOOP;
    FOR i IN 1 .. 27 LOOP
        result := substr('0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz',
                         mod(n, 62)::int + 1, 1) || result;
        n := div(n, 62);
    END LOOP;
    RETURN result;
END $$;

CREATE FUNCTION pl.object_id() RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN to_hex(floor(date_part('epoch', clock_timestamp()))::bigint)
           || encode(gen_random_bytes(8), 'hex');
END $$;

CREATE FUNCTION pl.tsid_encode(id bigint) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN pl.base32(B'0' || id::bit(64), '0123456789ABCDEFGHJKMNPQRSTVWXYZ');
END $$;

CREATE FUNCTION pl.tsid_decode(id text) RETURNS bigint LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN pl.number(upper(id), '0123456789ABCDEFGHJKMNPQRSTVWXYZ');
END $$;

CREATE FUNCTION pl.uuid_v8(namespace uuid, name text) RETURNS uuid LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    hash bytea := substr(sha256(uuid_send(namespace) || convert_to(name, 'UTF8')), 1, 16);
BEGIN
    hash := set_byte(hash, 6, get_byte(hash, 6) & 15 | 128);
    RETURN encode(set_byte(hash, 8, get_byte(hash, 8) & 63 | 128), 'hex');
END $$;

CREATE FUNCTION pl.sqids_alphabet() RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    a bytea := 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';
    r int;
BEGIN
    FOR i IN 0 .. 60 LOOP
        r := (i * (61 - i) + get_byte(a, i) + get_byte(a, 61 - i)) % 62;
        a := set_byte(set_byte(a, i, get_byte(a, r)), r, get_byte(a, i));
    END LOOP;
    RETURN convert_from(a, 'UTF8');
END $$;

-- The planner folds the shuffled alphabet to a constant.
CREATE FUNCTION pl.sqids_encode(numbers bigint[]) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    a text := pl.sqids_alphabet();
    start int := (1 + ascii(substr(a, (numbers[1] % 62)::int + 1))) % 62;
BEGIN
    a := substr(a, start + 1) || left(a, start);
    RETURN left(a, 1) || pl.digits(numbers[1], substr(reverse(a), 2));
END $$;

CREATE FUNCTION pl.sqids_decode(id text) RETURNS bigint[] LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    a text := pl.sqids_alphabet();
    start int := strpos(a, left(id, 1));
BEGIN
    a := reverse(substr(a, start) || left(a, start - 1));
    RETURN ARRAY[pl.number(substr(id, 2), substr(a, 2))];
END $$;

CREATE FUNCTION pl.hashids_encode(numbers bigint[]) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    a bytea := 'gjklmnopqrvwxyzABDEGJKLMNOPQRVWXYZ1234567890';  -- less separators and guards
    key bytea := substr(a, (numbers[1] % 100 % 44)::int + 1, 1) || a;
    total int := 0;
    j int;
BEGIN
    FOR i IN REVERSE 43 .. 1 LOOP
        total := total + get_byte(key, 43 - i);
        j := (get_byte(key, 43 - i) + 43 - i + total) % i;
        a := set_byte(set_byte(a, i, get_byte(a, j)), j, get_byte(a, i));
    END LOOP;
    RETURN chr(get_byte(key, 0)) || pl.digits(numbers[1], convert_from(a, 'UTF8'));
END $$;
