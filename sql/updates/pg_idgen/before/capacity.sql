
DROP FUNCTION idgen_internal.check_columns, idgen_internal.columns_to_resync,
    idgen_internal.highest_stored;
