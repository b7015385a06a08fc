
--
-- Plain sequences on several servers
--

CREATE OR REPLACE FUNCTION idgen.interleave(sequence regclass, delta bigint, remainder bigint)
    RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    options pg_sequence;
    direction int;
    next_value numeric;
    start_value numeric;
BEGIN
    PERFORM idgen_internal.require_arguments(
        jsonb_build_object('sequence', sequence, 'delta', delta, 'remainder', remainder));
    IF delta < 1 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('delta must be at least 1: %s', delta);
    ELSIF remainder NOT BETWEEN 0 AND delta - 1 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('remainder must be between 0 and %s: %s', delta - 1, remainder);
    END IF;

    SELECT * INTO options FROM pg_sequence WHERE seqrelid = sequence;
    IF NOT FOUND THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a sequence', sequence),
            HINT = 'pg_get_serial_sequence() finds that of a serial or identity column.';
    ELSIF (SELECT relnamespace FROM pg_class WHERE oid = sequence) = 'idgen'::regnamespace THEN
        RAISE wrong_object_type USING
            MESSAGE = format('%s is the counter of a generator', sequence),
            HINT = 'Give a tag its delta and remainder with segment_alter().';
    ELSIF options.seqcycle THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('sequence %s cycles, which would change its remainder', sequence),
            HINT = format('Run ALTER SEQUENCE %s NO CYCLE first.', sequence);
    END IF;

    -- First, because its lock keeps nextval() out between our reading and the restart. It also
    -- makes other connections discard the values that they have cached.
    direction := sign(options.seqincrement);
    EXECUTE format('ALTER SEQUENCE %s INCREMENT %s', sequence, direction * delta);
    EXECUTE format('SELECT last_value::numeric + $1 * is_called::int FROM %s', sequence)
        INTO next_value USING direction;

    -- The nearest value with the remainder, going in the sequence's direction.
    next_value := next_value
        + direction * mod(mod(direction * (remainder - next_value), delta) + delta, delta);
    IF next_value NOT BETWEEN options.seqmin AND options.seqmax THEN
        RAISE sequence_generator_limit_exceeded USING MESSAGE = format(
            'sequence %s has no value left with remainder %s of %s', sequence, remainder, delta);
    END IF;
    -- TRUNCATE ... RESTART IDENTITY goes back to the start, so that needs the remainder too.
    start_value := next_value - direction * delta
        * div(greatest(direction * (next_value - options.seqstart), 0), delta);
    EXECUTE format('ALTER SEQUENCE %s START %s RESTART %s', sequence, start_value, next_value);
    RETURN next_value;
END
$$;
COMMENT ON FUNCTION idgen.interleave IS
    'make a plain sequence yield only one remainder, beyond all it has given; returns its next';
