-- A connection that loaded 1.0's library keeps it, and so does a server that preloads it.
DO $$
BEGIN
    CREATE FUNCTION idgen.probe() RETURNS trigger
        AS 'MODULE_PATHNAME', 'idgen_store_definition' LANGUAGE c;
    DROP FUNCTION idgen.probe();
EXCEPTION WHEN undefined_function THEN
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = 'this connection has the library of pg_idgen 1.0 loaded',
        HINT = 'Restart the server, and run the update again.';
END
$$;

-- The trigger fills in the defaults, from the one table of each kind's options.
ALTER TABLE idgen.segments
    ALTER step DROP DEFAULT, ALTER start DROP DEFAULT, ALTER delta DROP DEFAULT,
    ALTER remainder DROP DEFAULT, ALTER max_step DROP DEFAULT, ALTER prefetch_at DROP DEFAULT,
    ALTER cache DROP DEFAULT;
ALTER TABLE idgen.snowflakes
    ALTER layout DROP DEFAULT, ALTER on_clock_rollback DROP DEFAULT, ALTER max_wait DROP DEFAULT,
    ALTER reserve_ahead DROP DEFAULT, ALTER spread DROP DEFAULT, ALTER cached DROP DEFAULT,
    ALTER ring_size DROP DEFAULT, ALTER refill_below DROP DEFAULT, ALTER refresh_after DROP DEFAULT;

