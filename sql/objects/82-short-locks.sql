
--
-- Taking strong locks on busy tables
--

-- Runs a statement once it holds these relations exclusively. While it waits for a lock, others
-- queue behind it. So an attempt ends within half a second, and before the deadlock detector could
-- pick a waiting writer; then it gives up its locks and pauses.
--
-- An attempt fails if a transaction holds one relation and waits for another that we hold. The next
-- begins with the relation that we did not get. Where writers come in both orders, as those of a
-- parent and a child do, no order works. So from the fourth on, every other attempt first stops the
-- writers with SHARE locks, which let the checks of foreign keys through.
CREATE OR REPLACE FUNCTION idgen_internal.run_locked(relations oid[], statement text) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
DECLARE
    longest interval := least('500 ms', current_setting('deadlock_timeout')::interval / 2);
    tables oid[] := ARRAY(SELECT oid FROM pg_class WHERE oid = ANY (relations)
                          AND relkind IN ('r', 'p') AND idgen_internal.owns(oid) ORDER BY oid);
    turns oid[] := ARRAY(SELECT oid FROM pg_class WHERE oid = ANY (relations)
                         ORDER BY relkind <> 'v', relkind = 'S', oid);
    attempt int := 0;
    is_staged boolean;
    budget interval;
    deadline timestamptz;
    wanted oid;
BEGIN
    -- This holds up no reader or writer, and the wait is long enough to make autovacuum yield.
    FOREACH wanted IN ARRAY tables LOOP
        EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', wanted::regclass);
    END LOOP;
    LOOP
        attempt := attempt + 1;
        is_staged := attempt >= 4 AND attempt % 2 = 0;
        budget := least(longest, attempt * interval '100 ms');
        deadline := clock_timestamp() + budget;
        BEGIN
            FOREACH wanted IN ARRAY CASE WHEN is_staged THEN tables ELSE '{}' END LOOP
                PERFORM idgen_internal.wait_no_longer_than(deadline);
                EXECUTE format('LOCK TABLE ONLY %s IN SHARE MODE', wanted::regclass);
            END LOOP;
            FOREACH wanted IN ARRAY turns LOOP
                PERFORM idgen_internal.wait_no_longer_than(deadline);
                IF is_staged AND wanted = ANY (tables) THEN
                    PERFORM idgen_internal.lock_when_free(wanted::regclass, deadline);
                ELSE
                    PERFORM idgen_internal.lock_relations(ARRAY[wanted]);
                END IF;
            END LOOP;
            wanted := NULL;
            PERFORM idgen_internal.wait_no_longer_than(deadline);
            EXECUTE statement;
            RETURN;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            IF is_staged AND wanted = ANY (tables) THEN
                tables := wanted || array_remove(tables, wanted);
            ELSIF wanted IS NOT NULL THEN
                turns := wanted || array_remove(turns, wanted);
            END IF;
        END;
        IF attempt % 20 = 3 THEN
            RAISE NOTICE 'waiting for transactions that use %',
                coalesce(wanted::regclass::text, 'a related table');
        END IF;
        PERFORM pg_sleep_for(budget * (1 + 2 * random()));
    END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_internal.run_locked IS
    'run a statement under strong locks, for which nobody has to queue long';

CREATE OR REPLACE FUNCTION idgen_internal.wait_no_longer_than(deadline timestamptz) RETURNS text
    LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
    RETURN set_config('lock_timeout', ceil(greatest(
        1, 1000 * (extract(epoch FROM deadline) - extract(epoch FROM clock_timestamp()))))::text,
        true);
COMMENT ON FUNCTION idgen_internal.wait_no_longer_than IS 'set lock_timeout to the time left';

-- For a table that we hold in SHARE mode. If we queued for more, the server would fail a reader who
-- goes on to write with a deadlock, at once. Before 17, NOWAIT also gives way to the writers who
-- wait for us, so there we ask when nobody holds the table, and queue for a millisecond at most.
CREATE OR REPLACE FUNCTION idgen_internal.lock_when_free(relation regclass, deadline timestamptz)
    RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET lock_timeout = '1 ms' AS $$
BEGIN
    WHILE EXISTS (SELECT FROM pg_locks l JOIN pg_database d ON d.oid = l.database
                  WHERE locktype = 'relation' AND l.relation = $1 AND datname = current_database()
                    AND granted AND pid IS DISTINCT FROM pg_backend_pid()) LOOP
        IF clock_timestamp() > deadline THEN
            RAISE lock_not_available USING MESSAGE = format('table %s is in use', relation);
        END IF;
        PERFORM pg_sleep(0.001);
    END LOOP;
    EXECUTE format('LOCK TABLE ONLY %s%s', relation, CASE
        WHEN current_setting('server_version_num')::int >= 170000 THEN ' NOWAIT' END);
END
$$;
COMMENT ON FUNCTION idgen_internal.lock_when_free IS 'lock a table once nobody else holds it';
