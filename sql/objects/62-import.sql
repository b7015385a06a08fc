
--
-- Taking over from Leaf, TinyID and CosId
--

-- Spellings are compared by their letters and digits, so "BIZ_TAG", "Biz Tag" and "bizTag" are one.
CREATE OR REPLACE FUNCTION idgen_internal.import_column(
    from_table regclass, wanted text, is_required boolean)
    RETURNS text
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    names text[];
    expression text;
    -- In other encodings these numbers are letters, or parts of letters.
    space text :=
        CASE getdatabaseencoding() WHEN 'UTF8' THEN '[\s\u00a0\u3000\ufeff]' ELSE '\s' END;
BEGIN
    SELECT array_agg(quote_ident(attname) ORDER BY attnum),
           min(format(CASE coalesce(nullif(t.typbasetype, 0), t.oid)
                          WHEN 'numeric'::regtype THEN 'trim_scale(%I)::text'
                          WHEN 'bytea'::regtype THEN 'convert_from(%I, ''UTF8'')'
                          ELSE '%I::text' END, attname))
    INTO names, expression
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = from_table AND attnum > 0
      AND regexp_replace(lower(attname COLLATE "C"), '[\s_\u00a0\ufeff"`-]', '', 'g')
          = replace(wanted, '_', '');
    IF cardinality(names) > 1 THEN
        RAISE ambiguous_column USING
            MESSAGE = format('%s has more than one column "%s"', from_table, wanted),
            DETAIL = format('They are %s.', array_to_string(names, ' and '));
    ELSIF names IS NULL AND is_required THEN
        RAISE undefined_column USING MESSAGE = format('%s has no column "%s"', from_table, wanted),
            HINT = 'Format leaf needs biz_tag, max_id and step. '
                   'Format tinyid needs biz_type, max_id, step, delta and remainder. '
                   'Format cosid needs name and last_max_id.';
    END IF;
    -- Without the space around it, and null if nothing else is there.
    RETURN 'nullif(regexp_replace(' || expression || ' COLLATE "C", '
        || quote_literal(format('^%1$s+|%1$s+$', space)) || ', '''', ''g''), '''')';
END
$$;
COMMENT ON FUNCTION idgen_internal.import_column IS
    'SQL that reads a column of an imported table as text, or null if it is absent';

-- An exponent is refused: a spreadsheet or a floating-point type has dropped digits by then.
CREATE OR REPLACE FUNCTION idgen_internal.import_number(
    tag text, column_name text, value text, lowest int)
    RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    digits text := CASE
        WHEN length(value) > 100 THEN NULL
        WHEN value ~ '^[0-9]{1,3}([, ''\u00a0\u202f][0-9]{3})+$|^[0-9]{1,3}(\.[0-9]{3}){2,}$'
            THEN regexp_replace(value, '[^0-9]', '', 'g')
        WHEN value ~ '^[0-9]{1,3}\.000$' THEN NULL  -- one, or one thousand?
        ELSE substring(value FROM '^([-+]?[0-9]+)(?:[.,]0*)?$') END;
    problem text := format('invalid %s for "%s": %s', column_name, idgen_internal.shorten(tag),
                           coalesce(idgen_internal.shorten(value), 'null'));
BEGIN
    IF value IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = problem;
    ELSIF digits IS NULL THEN
        RAISE invalid_text_representation USING MESSAGE = problem,
            DETAIL = 'It must be a whole number, with all its digits written out.';
    ELSIF digits::numeric < lowest THEN
        RAISE invalid_parameter_value USING MESSAGE = problem,
            DETAIL = format('It must be at least %s.', lowest);
    ELSIF digits::numeric > 9223372036854775807 THEN
        RAISE numeric_value_out_of_range USING MESSAGE = problem,
            DETAIL = 'It is out of range for type bigint.';
    END IF;
    RETURN digits;
END
$$;
COMMENT ON FUNCTION idgen_internal.import_number IS 'a number in an imported table';

-- The table is read once, since a foreign one may be in use. Row security would hide tags.
CREATE OR REPLACE FUNCTION idgen_internal.import_rows(
    from_table regclass, system text, new_delta bigint, new_remainder bigint)
    RETURNS TABLE (tag text, last_id bigint, step bigint, delta bigint, remainder bigint,
                   description text)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET row_security = off SET extra_float_digits = 1 AS $$
DECLARE
    tag_column text :=
        CASE system WHEN 'leaf' THEN 'biz_tag' WHEN 'tinyid' THEN 'biz_type' ELSE 'name' END;
    id_column text := CASE system WHEN 'cosid' THEN 'last_max_id' ELSE 'max_id' END;
    given record;
BEGIN
    FOR given IN EXECUTE format(
        'SELECT %s AS tag, %s AS max_id, %s AS step, %s AS delta, %s AS remainder, '
        '%s AS description FROM %s',
        idgen_internal.import_column(from_table, tag_column, true),
        idgen_internal.import_column(from_table, id_column, true),
        CASE system WHEN 'cosid' THEN 'NULL::text'
                    ELSE idgen_internal.import_column(from_table, 'step', true) END,
        CASE WHEN system <> 'tinyid' OR new_delta IS NOT NULL THEN '''1''::text'
             ELSE idgen_internal.import_column(from_table, 'delta', true) END,
        CASE WHEN system <> 'tinyid' OR new_remainder IS NOT NULL THEN '''0''::text'
             ELSE idgen_internal.import_column(from_table, 'remainder', true) END,
        coalesce(idgen_internal.import_column(from_table, 'description', false),
                 idgen_internal.import_column(from_table, 'desc', false), 'NULL::text'),
        from_table)
    LOOP
        CONTINUE WHEN coalesce(given.tag, given.max_id, given.step) IS NULL;  -- a blank line
        IF given.tag IS NULL THEN
            RAISE null_value_not_allowed USING
                MESSAGE = format('%s has a row with no %s', from_table, tag_column),
                DETAIL = format('Its %s is %s.', id_column,
                                coalesce(idgen_internal.shorten(given.max_id), 'null'));
        END IF;
        tag := given.tag;
        description := given.description;
        -- Leaf stores the first ID not yet reserved, and the others the last one reserved.
        last_id := idgen_internal.import_number(tag, id_column, given.max_id, 0)
                   - (system = 'leaf')::int;
        -- CosId keeps its step in the application, so the tag gets the default.
        step := CASE system WHEN 'cosid' THEN 1000
                            ELSE idgen_internal.import_number(tag, 'step', given.step, 1) END;
        delta := coalesce(new_delta, idgen_internal.import_number(tag, 'delta', given.delta, 1));
        remainder :=
            coalesce(new_remainder,
                     idgen_internal.import_number(tag, 'remainder', given.remainder, 0));
        IF remainder >= delta THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('invalid remainder for "%s": %s', idgen_internal.shorten(tag),
                                 remainder),
                DETAIL = format('It must be below delta, which is %s.', delta);
        END IF;
        -- TinyID's step is the width of a range, and ours counts its IDs.
        IF system = 'tinyid' THEN
            step := greatest(step / delta, 1);
        END IF;
        RETURN NEXT;
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_internal.import_rows IS 'the rows of an imported table, checked';

CREATE OR REPLACE FUNCTION idgen.import_segments(
    from_table regclass, format text, headroom bigint = 0, delta bigint = NULL,
    remainder bigint = NULL) RETURNS TABLE (biz_tag text, past bigint, created boolean)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
#variable_conflict use_variable
DECLARE
    system text := lower(btrim(format) COLLATE "C");
    entry record;
    old_tags text[] := '{}';
    old_pasts bigint[] := '{}';
BEGIN
    PERFORM idgen_internal.require_arguments(
        jsonb_build_object('from_table', from_table, 'format', format, 'headroom', headroom));
    IF system NOT IN ('leaf', 'tinyid', 'cosid') THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('unknown format: "%s"', idgen_internal.shorten(format)),
            HINT = 'The formats are leaf, tinyid and cosid.';
    ELSIF headroom < 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('headroom must not be negative: %s', headroom);
    ELSIF delta < 1 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('delta must be at least 1: %s', delta);
    ELSIF remainder < -1 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('remainder must be at least -1: %s', remainder);
    ELSIF NOT EXISTS (SELECT FROM pg_class
                      WHERE oid = from_table AND relkind IN ('r', 'p', 'f', 'v', 'm')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table or view', from_table);
    END IF;

    FOR entry IN
        SELECT r.*, count(*) OVER (PARTITION BY r.tag) AS versions, d.counter,
               d.delta AS old_delta, d.remainder AS old_remainder
        FROM (SELECT i.tag COLLATE "C" AS tag, i.last_id, i.step, i.delta, i.remainder,
                     max(i.description) AS description
              FROM idgen_internal.import_rows(from_table, system, delta, remainder) i
              GROUP BY 1, 2, 3, 4, 5) r
        LEFT JOIN idgen.segment_definitions d ON d.biz_tag = r.tag
        ORDER BY r.tag
    LOOP
        biz_tag := entry.tag;
        created := entry.counter IS NULL;
        IF entry.versions > 1 THEN
            RAISE unique_violation USING MESSAGE =
                    format('%s has conflicting rows for "%s"', from_table,
                           idgen_internal.shorten(biz_tag)),
                HINT = 'Keep the one with the highest max_id.';
        ELSIF entry.last_id >= 9223372036854775807 - headroom THEN
            RAISE numeric_value_out_of_range USING MESSAGE = format(
                'no ID is left for "%s" above its max_id and the headroom',
                idgen_internal.shorten(biz_tag));
        END IF;
        past := entry.last_id + headroom;

        IF created THEN
            PERFORM @extschema@.segment_create(
                biz_tag, step => entry.step, start => past + 1, delta => entry.delta,
                remainder => entry.remainder, description => entry.description);
        ELSIF NOT idgen_internal.may_advance(entry.counter) THEN
            RAISE insufficient_privilege USING
                MESSAGE = format('must be owner of %s',
                                 idgen_internal.describe('segment', biz_tag));
        ELSIF delta <> entry.old_delta OR remainder <> entry.old_remainder THEN
            -- Keeping the tag's would collide with other servers, and taking ours undo an alter.
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('%s already has delta %s and remainder %s',
                                 idgen_internal.describe('segment', biz_tag), entry.old_delta,
                                 entry.old_remainder),
                HINT = 'Change them with segment_alter(), or leave both arguments out.';
        ELSE
            IF entry.delta > 1
               AND (entry.delta, entry.remainder) <> (entry.old_delta, entry.old_remainder) THEN
                RAISE WARNING '% keeps its delta % and remainder %, which are not the table''s',
                    idgen_internal.describe('segment', biz_tag), entry.old_delta,
                    entry.old_remainder;
            END IF;
            old_tags := old_tags || biz_tag;
            old_pasts := old_pasts || past;
        END IF;
        RETURN NEXT;
    END LOOP;

    -- Last, when nothing can be refused any more: a rollback does not undo an advance.
    PERFORM @extschema@.segment_advance(o.tag, o.past)
    FROM unnest(old_tags, old_pasts) o(tag, past);
END
$$;
COMMENT ON FUNCTION idgen.import_segments IS
    'create or advance a tag for each row of a Leaf, TinyID or CosId table';
