DO $$
BEGIN
    IF pg_catalog.to_regproc('idgen_internal.draw_support') IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'this version of pg_idgen_compat needs pg_idgen 1.2 or later',
            HINT = 'First run ALTER EXTENSION pg_idgen UPDATE.';
    END IF;
END
$$;

