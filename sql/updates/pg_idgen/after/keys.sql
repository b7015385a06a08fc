
-- Under 1.1 a subscription could replace a key's secret, and a dump could lack it unnoticed.
SELECT idgen_internal.update_key_table(relation) FROM idgen.keys;

DO $$
DECLARE
    finding idgen_internal.finding;
BEGIN
    FOR finding IN SELECT * FROM idgen_internal.check_publications() WHERE severity = 'error' LOOP
        RAISE WARNING '%: %', finding.object, finding.problem USING HINT = finding.hint;
    END LOOP;
END
$$;
