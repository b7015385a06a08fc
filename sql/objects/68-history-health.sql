
--
-- What idgen.health says of standbys, restores and copies
--

CREATE OR REPLACE FUNCTION idgen_internal.listed_slots() RETURNS SETOF text
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 2
BEGIN ATOMIC
    SELECT lower(btrim(name, E' \t"') COLLATE "C")
    FROM string_to_table(nullif(btrim(current_setting('idgen.wait_for_slots', true)), ''),
                         ',') name;
END;
COMMENT ON FUNCTION idgen_internal.listed_slots IS 'the names in idgen.wait_for_slots';

CREATE OR REPLACE FUNCTION idgen_internal.check_failover() RETURNS SETOF idgen_internal.finding
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    WITH states AS MATERIALIZED (
        SELECT *, idgen_internal.describe(kind, name) AS object
        FROM idgen_internal.failover_states(true))
    SELECT 'warning', object,
           'it has drawn further than a promotion of its slowest standby would skip',
           'If that standby were promoted now, IDs could repeat. '
           'Let it catch up, raise failover_gap, or set idgen.wait_for_slots.'
    FROM states WHERE is_beyond_gap
    UNION ALL
    SELECT 'warning', format('database %I', current_database()),
           format('%s, so IDs of %s%s may repeat', CASE doubt
                      WHEN 'base backup' THEN 'the server was started from a base backup'
                      WHEN 'point in time' THEN 'the server was recovered to a point in time'
                      WHEN 'setval' THEN 'counters were restored from a dump, or set by setval'
                      WHEN 'template' THEN 'it was copied from a template'
                      WHEN 'copy' THEN 'the server was started from a copy of its files'
                      WHEN 'no skip' THEN 'WAL may have been lost while skipping was off' END,
                  min(object COLLATE "C"),
                  CASE WHEN count(*) > 1 THEN format(' and %s more', count(*) - 1) END),
           CASE doubt WHEN 'no skip'
           THEN 'Run idgen.skip_gaps() or idgen.skip_ahead(), and then idgen.acknowledge().'
           ELSE 'If the original went on faster than usual, run idgen.import_positions() with its '
                'positions, or idgen.skip_ahead(). If it still runs, give this one another '
                'idgen.node_id. Then run idgen.acknowledge().' END
    FROM states, unnest(doubts) doubt WHERE doubt <> 'shortened' GROUP BY doubt
    UNION ALL
    SELECT 'warning', object,
           'its skip was shortened to 1% of what is left in it and its columns, so IDs may repeat',
           'Widen it, or set failover_gap. If more IDs were lost, advance it past them. '
           'Then run idgen.acknowledge().'
    FROM states WHERE 'shortened' = ANY (doubts)
    UNION ALL
    SELECT 'error', 'setting idgen.node_id',
           format('it is not set, and this database had node number %s', number),
           'Snowflake draws fail until you set it, or run idgen.acknowledge() to accept 0.'
    FROM idgen_internal.lost_node_id(false) number WHERE number IS NOT NULL
    UNION ALL
    SELECT 'error', 'setting shared_preload_libraries',
           'it lacks pg_idgen, so this database''s protected sequences will not skip',
           'Add it and restart, or run idgen.protect_sequences(false).'
    FROM idgen_internal.protection() WHERE is_on AND NOT is_preloaded
    UNION ALL
    SELECT 'warning', 'setting fsync', 'it is off, so IDs can repeat after a power failure',
           'Turn it on, unless this server''s data can be thrown away.'
    WHERE NOT current_setting('fsync')::boolean
    UNION ALL
    SELECT 'error', format('replication slot %s', wanted),
           CASE WHEN s.slot_name IS NULL THEN 'it is no physical slot of this server'
                ELSE 'its standby is not connected' END
           || ', and draws will wait for it',
           'Bring the standby back, or take the slot out of idgen.wait_for_slots.'
    FROM idgen_internal.listed_slots() wanted
    LEFT JOIN pg_catalog.pg_replication_slots s ON (s.slot_name, s.slot_type) = (wanted, 'physical')
    WHERE s.active IS NOT TRUE AND NOT pg_is_in_recovery();
END;
COMMENT ON FUNCTION idgen_internal.check_failover IS 'a part of idgen.health';
