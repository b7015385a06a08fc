
DROP FUNCTION idgen_internal.checked_position(jsonb, regclass, text);
