
--
-- Putting a copy in the place of a column's sequence, for convert_column
--
-- DROP IDENTITY takes the sequence with it. And a connection remembers a sequence's currval() by
-- its OID, so only a new one makes that fail once the sequence no longer fills the column.
--

CREATE OR REPLACE FUNCTION idgen_internal.sequence_clauses(options pg_sequence) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN format('INCREMENT %s MINVALUE %s MAXVALUE %s START %s CACHE %s%s',
                  (options).seqincrement, (options).seqmin, (options).seqmax, (options).seqstart,
                  (options).seqcache, CASE WHEN (options).seqcycle THEN ' CYCLE' END);
COMMENT ON FUNCTION idgen_internal.sequence_clauses IS 'a sequence''s options as SQL';

-- The copy gets the original's grants, and not those of the caller's default privileges.
CREATE OR REPLACE FUNCTION idgen_internal.plan_sequence_grants(sequence regclass) RETURNS SETOF text
    LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT statement
    FROM pg_catalog.pg_class c, unnest(
        ARRAY[format('COMMENT ON SEQUENCE %s IS ', sequence)
              || quote_literal(obj_description(c.oid, 'pg_class'))]
        || ARRAY(SELECT DISTINCT format('REVOKE ALL ON SEQUENCE %s FROM %I',
                                        sequence, idgen_internal.role_name(grantee))
                 FROM pg_catalog.pg_default_acl, aclexplode(defaclacl)
                 WHERE pg_get_userbyid(defaclrole) = current_user AND defaclobjtype = 'S'
                   AND defaclnamespace IN (0, c.relnamespace) AND grantee <> c.relowner)
        || ARRAY(SELECT format('GRANT %s ON SEQUENCE %s TO %I%s', privilege_type, sequence,
                               idgen_internal.role_name(grantee),
                               CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
                 FROM aclexplode(c.relacl) WHERE grantee <> c.relowner)
        ) WITH ORDINALITY statements(statement, place)
    WHERE c.oid = sequence AND statement IS NOT NULL ORDER BY place;
END;
COMMENT ON FUNCTION idgen_internal.plan_sequence_grants IS
    'statements that give a new sequence of this name the comment and grants of this one';

CREATE OR REPLACE FUNCTION idgen_internal.plan_sequence_copy(
    target pg_attribute, sequence regclass, last_value bigint, is_called boolean) RETURNS SETOF text
    LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT statement
    FROM pg_catalog.pg_sequence s JOIN pg_catalog.pg_class c ON c.oid = s.seqrelid, unnest(ARRAY[
        CASE (target).attidentity WHEN '' THEN format('DROP SEQUENCE %s', sequence)
            ELSE format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY',
                        (target).attrelid::regclass, (target).attname) END,
        format('CREATE %sSEQUENCE %s AS %s %s',
               CASE c.relpersistence WHEN 'u' THEN 'UNLOGGED ' WHEN 't' THEN 'TEMP ' END,
               sequence, seqtypid::regtype, idgen_internal.sequence_clauses(s)),
        -- setval() would define currval() in this connection.
        format('SELECT idgen_internal.set_sequence(%L, %s, %s)', sequence, last_value,
               is_called::text),
        format('ALTER SEQUENCE %s OWNER TO %I', sequence, pg_get_userbyid(c.relowner)),
        (SELECT format('ALTER SEQUENCE %s OWNED BY %s.%I', sequence, attrelid::regclass, attname)
         FROM pg_catalog.pg_depend
         JOIN pg_catalog.pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
         WHERE (classid, objid, refclassid) = (c.tableoid, c.oid, c.tableoid))]
        || ARRAY(SELECT idgen_internal.plan_sequence_grants(sequence))
        ) WITH ORDINALITY statements(statement, place)
    WHERE s.seqrelid = sequence AND statement IS NOT NULL ORDER BY place;
END;
COMMENT ON FUNCTION idgen_internal.plan_sequence_copy IS
    'statements that replace a column''s sequence, or its identity, by a copy of that sequence';

-- The code of users' functions, triggers and defaults, without its comments.
CREATE OR REPLACE FUNCTION idgen_internal.code_that_calls(pattern name)
    RETURNS TABLE (classid oid, objid oid, schema_id oid, relation oid, code text)
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    WITH functions AS MATERIALIZED (
        SELECT p.tableoid, p.oid, pronamespace,
               regexp_replace(body, $r$('[^']*')|--[^\n]*|/\*(?:[^*]|\*+[^*/])*\*+/$r$, '\1', 'g')
                   AS body
        FROM pg_proc p, concat(prosrc, CASE WHEN prosqlbody IS NOT NULL
                                            THEN pg_get_function_sqlbody(p.oid) END) body
        WHERE p.oid >= 16384 AND body ~* pattern AND NOT EXISTS (
            SELECT FROM pg_depend d WHERE (d.classid, d.objid, deptype) = (p.tableoid, p.oid, 'e')))
    SELECT tableoid, oid, pronamespace, 0::oid, body FROM functions WHERE body ~* pattern
    UNION ALL
    -- A trigger's arguments are written as a call would have them.
    SELECT t.tableoid, t.oid, relnamespace, tgrelid, body || regexp_replace(
               encode(tgargs, 'escape'), '(.*?)\\000', ' nextval(''\1'')', 'g')
    FROM pg_trigger t JOIN functions f ON f.oid = tgfoid JOIN pg_class c ON c.oid = tgrelid
    WHERE body ~* pattern AND tgparentid = 0
    UNION ALL
    -- Deparsing locks the table, so the stored form is asked first.
    SELECT d.tableoid, d.oid, relnamespace, adrelid, pg_get_expr(adbin, adrelid)
    FROM pg_attrdef d JOIN pg_class c ON c.oid = adrelid
    WHERE CASE WHEN adbin::text ~ (SELECT ':funcid (' || string_agg(oid::text, '|') || ') '
                                   FROM pg_proc WHERE proname || '(' ~* pattern)
                    AND adbin::text !~ '^({FUNCEXPR [^{]*)+{CONST :consttype 2205 [^{]*$'
               THEN pg_get_expr(adbin, adrelid) ~* pattern END
$$;
COMMENT ON FUNCTION idgen_internal.code_that_calls IS
    'the functions, triggers and defaults with a call that matches this pattern';

-- A body that is a string records no dependency, so it is read. What that misses is safe: currval()
-- fails on the copy.
CREATE OR REPLACE FUNCTION idgen_internal.sequence_users(target pg_attribute, sequence regclass)
    RETURNS SETOF text
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    WITH calls AS (
        SELECT c.*, m[1] IS NOT NULL AS names_table,
               translate(lower(m[2]), '"', '') AS name, lower(m[3]) AS column_name
        FROM idgen_internal.code_that_calls('(curr|next)val\s*\(') c, regexp_matches(
            code, $r$(?:curr|next)val[\s(]+(?:pg_catalog\.)?(pg_get_serial_sequence[\s(]+)?$r$
                  || $r$(?:'+([^']+)'+(?:[^,()]*,\s*'+([^']+))?|tg_table_name)$r$, 'gi') m),
    users (classid, objid) AS (
        SELECT classid, objid FROM pg_depend
        WHERE (refclassid, refobjid, deptype) = ('pg_class'::regclass, sequence, 'n')
        UNION
        SELECT classid, objid
        FROM calls JOIN pg_class r
            ON r.oid = CASE WHEN names_table THEN target.attrelid ELSE sequence::oid END
        JOIN pg_namespace n ON n.oid = r.relnamespace
        WHERE CASE WHEN name IS NULL THEN relation = target.attrelid
                   WHEN names_table AND column_name <> lower(target.attname) THEN false
                   -- A name without a schema may mean a namesake beside the code.
                   ELSE name = lower(nspname || '.' || relname)
                        OR name = lower(relname) AND NOT EXISTS (
                            SELECT FROM pg_class o WHERE o.oid <> r.oid
                              AND (o.relname, o.relnamespace) = (r.relname, schema_id)) END)
    SELECT pg_describe_object(classid, objid, 0) FROM users
    WHERE NOT EXISTS (
        SELECT FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
        WHERE (d.tableoid, d.oid) = (classid, objid) AND attname = target.attname
          AND adrelid IN (SELECT idgen_internal.table_family(target.attrelid::regclass)))
$$;
COMMENT ON FUNCTION idgen_internal.sequence_users IS
    'what uses a column''s sequence, besides that column';

CREATE OR REPLACE FUNCTION idgen_internal.require_replaceable(
    target pg_attribute, sequence regclass) RETURNS void
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    subject text := format('cannot convert column %s.%I', target.attrelid::regclass,
                           target.attname);
    schema regnamespace := (SELECT relnamespace FROM pg_class WHERE oid = sequence);
    users text := (SELECT string_agg(u, E'\n' ORDER BY u COLLATE "C")
                   FROM idgen_internal.sequence_users(target, sequence) u);
BEGIN
    IF users IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = format('%s, since its sequence %s has other users', subject, sequence),
            DETAIL = users,
            HINT = 'Change them first, in the same transaction: currval() to RETURNING, and '
                   'nextval() to the new generator. Or leave the column on its sequence.';
    ELSIF NOT idgen_internal.owns(sequence) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of sequence %s', sequence);
    ELSIF NOT has_schema_privilege(schema, 'CREATE') THEN
        RAISE feature_not_supported USING MESSAGE = subject,
            DETAIL = format('Keeping its sequence needs CREATE on schema %s.', schema);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_replaceable IS
    'refuse to replace a sequence that something else relies on';
