
--
-- Protected sequences
--

CREATE OR REPLACE FUNCTION idgen.protect_sequences(enable boolean = true) RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_protect_sequences' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen.protect_sequences IS
    'make every sequence of this database skip its gap after a promotion, a restore or a copy';

CREATE OR REPLACE FUNCTION idgen_internal.protection(OUT is_on boolean, OUT is_preloaded boolean)
    AS 'MODULE_PATHNAME', 'idgen_protection' LANGUAGE c STABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION idgen_internal.protection IS 'are sequences protected, and can they be?';

CREATE OR REPLACE FUNCTION idgen_internal.sweep_sequences() RETURNS void
    AS 'MODULE_PATHNAME', 'idgen_sweep_sequences' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.sweep_sequences IS 'make the protected sequences'' due skips';

CREATE OR REPLACE FUNCTION idgen_internal.other_protected_sequences(
    OUT name text, OUT counter regclass, OUT past bigint) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'idgen_other_protected_sequences'
    LANGUAGE c STABLE PARALLEL RESTRICTED ROWS 10;
COMMENT ON FUNCTION idgen_internal.other_protected_sequences IS
    'the protected sequences that descend or are negative, and so are no generators';

CREATE OR REPLACE FUNCTION idgen_internal.move_other_sequence(sequence regclass, past bigint)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'idgen_move_other_sequence' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen_internal.move_other_sequence IS
    'move a plain sequence past a value, or with null by its gap';

-- An identity's sequence depends on its column, and a default on its sequence. Deparsing a default
-- would lock its table, so the stored form says whether it is a bare nextval() under casts.
CREATE OR REPLACE FUNCTION idgen_internal.plain_columns()
    RETURNS TABLE (sequence oid, relid oid, attnum int)
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 1000 SET search_path = pg_catalog, pg_temp AS $$
    SELECT objid, refobjid, refobjsubid FROM pg_depend JOIN pg_sequence ON seqrelid = objid
    WHERE (classid, refclassid, deptype) = ('pg_class'::regclass, 'pg_class'::regclass, 'i')
    UNION ALL
    SELECT refobjid, adrelid, adnum
    FROM pg_depend JOIN pg_attrdef d ON d.oid = objid JOIN pg_sequence ON seqrelid = refobjid
    WHERE (classid, refclassid) = ('pg_attrdef'::regclass, 'pg_class'::regclass)
      AND adbin::text ~ (SELECT format(
          '^({(FUNCEXPR [^{]*:funcformat [12]|COERCETODOMAIN) [^{]*)*{FUNCEXPR :funcid %s [^{]*'
          '{CONST [^{]*$', 'nextval'::regproc::oid))
$$;
COMMENT ON FUNCTION idgen_internal.plain_columns IS 'the serial and identity columns';
