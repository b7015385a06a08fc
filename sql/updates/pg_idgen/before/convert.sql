
DROP FUNCTION idgen_internal.plan_drop_identity,
    idgen_internal.sequence_obstacle(pg_attribute, regclass, text),
    idgen_internal.warn_of_conversion(pg_attribute, text, regclass);
