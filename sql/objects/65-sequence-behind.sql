
--
-- The sequence behind a serial or identity column, for convert_column
--

CREATE OR REPLACE FUNCTION idgen_internal.sequence_obstacle(
    target pg_attribute, own_default text)
    RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    WITH children AS (
        SELECT a.attrelid, a.attnum
        FROM idgen_internal.table_family((target).attrelid::regclass) relid
        JOIN pg_attribute a ON (a.attrelid, a.attname) = (relid, (target).attname)
        WHERE relid <> (target).attrelid)
    SELECT min(obstacle COLLATE "C") FROM (
        SELECT format('Table %s inherits it, but has another default.', attrelid::regclass)
        FROM children JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        WHERE pg_get_expr(adbin, adrelid) IS DISTINCT FROM own_default
        UNION ALL
        SELECT format('Table %s inherits it, but has an identity of its own.', attrelid::regclass)
        FROM children JOIN pg_depend ON (refobjid, refobjsubid) = (attrelid, attnum)
        WHERE (classid, refclassid, deptype) = ('pg_class'::regclass, 'pg_class'::regclass, 'i')
        UNION ALL
        SELECT 'Citus cannot drop the identity of a column.'
        WHERE (target).attidentity <> ''
          AND idgen_internal.is_citus_table((target).attrelid::regclass)) found(obstacle);
END;
COMMENT ON FUNCTION idgen_internal.sequence_obstacle IS 'why a column cannot leave its sequence';

-- The text of a regclass would lack the schema of a temporary sequence.
CREATE OR REPLACE FUNCTION idgen_internal.sequence_name(sequence regclass) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN (SELECT format('%s.%I', relnamespace::regnamespace, relname)
            FROM pg_catalog.pg_class WHERE oid = sequence);
COMMENT ON FUNCTION idgen_internal.sequence_name IS 'a sequence''s name as a generator';

CREATE OR REPLACE FUNCTION idgen_internal.require_drawable(sequence regclass) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_require_drawable' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.require_drawable IS 'refuse what segment_nextval would';

CREATE OR REPLACE FUNCTION idgen_internal.set_sequence(
    sequence regclass, last_value bigint, is_called boolean) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_set_sequence' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.set_sequence IS
    'setval for a new sequence of the caller''s, which leaves currval undefined';

CREATE OR REPLACE FUNCTION idgen_internal.release_sequence(sequence regclass) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_release_sequence' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.release_sequence IS
    'forget that segment_nextval has drawn from a sequence';

CREATE OR REPLACE FUNCTION idgen_internal.column_sequence(
    target pg_attribute, OUT sequence regclass, OUT is_on_segments boolean)
    LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
DECLARE
    own_default text := (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
                         WHERE (adrelid, adnum) = (target.attrelid, target.attnum));
    subject text := format('column %s.%I', target.attrelid::regclass, target.attname);
    -- The function and its argument.
    call text[] := regexp_match(own_default, '^(.*nextval)\(''((?:[^'']|'''')*)''::regclass\)$');
    obstacle text;
BEGIN
    is_on_segments := (call[1] || '(regclass)'
                       = '@extschema@.segment_nextval(regclass)'::regprocedure::text) IS TRUE;
    IF target.attidentity <> '' THEN
        -- pg_get_serial_sequence() may find one that the column still owns from its time as serial.
        SELECT objid INTO sequence FROM pg_depend JOIN pg_sequence ON seqrelid = objid
        WHERE (classid, refclassid, deptype) = ('pg_class'::regclass, 'pg_class'::regclass, 'i')
          AND (refobjid, refobjsubid) = (target.attrelid, target.attnum);
    ELSIF call[1] = 'nextval' OR is_on_segments THEN
        sequence := replace(call[2], '''''', '''');
    END IF;
    IF sequence IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('%s is not a serial or identity column', subject),
            DETAIL = coalesce('Its default is ' || own_default || '.', 'It has no default.');
    END IF;

    obstacle := idgen_internal.sequence_obstacle(target, own_default);
    IF obstacle IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot convert %s', subject), DETAIL = obstacle;
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.column_sequence IS 'the sequence that fills a column';

CREATE OR REPLACE FUNCTION idgen_internal.definition_marks(
    relation oid, column_number int, sequence oid) RETURNS bigint[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN ARRAY(
        SELECT objid::bigint FROM pg_catalog.pg_depend
        WHERE (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, relation, column_number)
        UNION ALL
        SELECT xmin::text::bigint FROM pg_catalog.pg_sequence WHERE seqrelid = sequence
        UNION ALL
        SELECT hashtext(concat(relowner, relacl)) FROM pg_catalog.pg_class
        WHERE oid IN (relation, sequence)
        ORDER BY 1);
COMMENT ON FUNCTION idgen_internal.definition_marks IS
    'numbers that change with a column''s default, constraints, sequence and grants';

-- Under repeatable read our queries see the catalogs of the transaction's start, while the planned
-- statements would act on those of the present.
CREATE OR REPLACE FUNCTION idgen_internal.require_unchanged(target pg_attribute, sequence regclass)
    RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('transaction_isolation') NOT IN ('repeatable read', 'serializable') THEN
        RETURN;
    ELSIF idgen_internal.definition_marks(target.attrelid, target.attnum::int, sequence::oid)
          <> idgen_internal.query_as_owner(target.attrelid::regclass, format(
              'SELECT idgen_internal.definition_marks(%s::oid, %s, %s::oid)',
              target.attrelid, target.attnum, sequence::oid)) THEN
        RAISE serialization_failure USING
            MESSAGE = format('column %s.%I has changed since this transaction began',
                             target.attrelid::regclass, target.attname),
            HINT = 'Run the conversion again in a new transaction.';
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_unchanged IS 'refuse to plan from an old snapshot';

-- A stored value may lie beyond what the sequence, or a column that gets its values, can follow.
CREATE OR REPLACE FUNCTION idgen_internal.require_sequence_room(
    target pg_attribute, options pg_sequence, past bigint, next_id bigint, usual bigint)
    RETURNS void
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    obstacle text;
BEGIN
    IF past >= options.seqmax OR next_id > options.seqmax THEN
        obstacle := format('Its MAXVALUE is %s.', options.seqmax);
    ELSE
        SELECT min(format('Column %s.%I cannot hold such IDs.', attrelid::regclass, attname)
                   COLLATE "C")
        INTO obstacle
        FROM (SELECT attrelid, attnum FROM idgen_internal.related_columns(target)
              UNION
              SELECT adrelid, adnum FROM pg_depend JOIN pg_attrdef d ON d.oid = objid
              WHERE classid = 'pg_attrdef'::regclass
                AND (refclassid, refobjid) = ('pg_class'::regclass, options.seqrelid)) filled
        JOIN pg_attribute USING (attrelid, attnum),
        idgen_internal.highest_of_type(atttypid, atttypmod) highest
        WHERE highest < next_id
          AND (highest >= usual OR (attrelid, attnum) = (target.attrelid, target.attnum));
    END IF;
    IF obstacle IS NOT NULL THEN
        RAISE sequence_generator_limit_exceeded USING DETAIL = obstacle, MESSAGE =
            format('sequence %s has no room above %s', options.seqrelid::regclass, past);
    END IF;
END
$$;
COMMENT ON FUNCTION idgen_internal.require_sequence_room IS
    'refuse an advance that would use up a sequence';

CREATE OR REPLACE FUNCTION idgen_internal.usual_value(
    options pg_sequence, last_value bigint, is_called boolean) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN greatest((options).seqmin, least(
        (options).seqmax, last_value::numeric + (options).seqincrement * is_called::int));
COMMENT ON FUNCTION idgen_internal.usual_value IS 'the value that a sequence would give next';

CREATE OR REPLACE FUNCTION idgen_internal.role_name(role oid) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN CASE role WHEN 0 THEN 'public' ELSE pg_get_userbyid(role)::text END;
COMMENT ON FUNCTION idgen_internal.role_name IS 'the name of a grantee';

-- A serial column needs a right on its sequence. An identity column needs none, so there it is
-- whoever may insert: into the table, a child, or a view of either. Anybody can create a view, so
-- one counts only if its owner may insert.
CREATE OR REPLACE FUNCTION idgen_internal.inserting_roles(target pg_attribute, sequence regclass)
    RETURNS SETOF oid
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 10
BEGIN ATOMIC
    WITH RECURSIVE doors(relid) AS (
        SELECT * FROM idgen_internal.table_family((target).attrelid::regclass)
        WHERE (target).attidentity <> ''
        UNION
        SELECT w.ev_class FROM doors
        JOIN pg_catalog.pg_depend d ON (d.refclassid, d.refobjid, d.classid)
                                       = ('pg_class'::regclass, relid, 'pg_rewrite'::regclass)
        JOIN pg_catalog.pg_rewrite w ON w.oid = d.objid
        JOIN pg_catalog.pg_class v ON v.oid = w.ev_class
        WHERE has_any_column_privilege(v.relowner, relid, 'INSERT')
          AND pg_relation_is_updatable(w.ev_class, true) & 8 <> 0)
    SELECT grantee
    FROM pg_catalog.pg_class c, aclexplode(coalesce(c.relacl, acldefault('s', c.relowner)))
    WHERE c.oid = sequence AND privilege_type IN ('USAGE', 'UPDATE')
    UNION
    SELECT grantee FROM doors JOIN pg_catalog.pg_class c ON c.oid = relid,
         aclexplode(coalesce(c.relacl, acldefault('r', c.relowner)))
    WHERE privilege_type = 'INSERT'
    UNION
    SELECT grantee FROM doors JOIN pg_catalog.pg_attribute a ON a.attrelid = relid,
         aclexplode(a.attacl)
    WHERE privilege_type = 'INSERT' AND NOT a.attisdropped
    UNION
    -- Its members may call nextval() on any sequence, but have USAGE on none.
    SELECT roleid FROM pg_catalog.pg_auth_members WHERE roleid = to_regrole('pg_write_all_data');
END;
COMMENT ON FUNCTION idgen_internal.inserting_roles IS
    'the roles that may have a column filled from its sequence';
