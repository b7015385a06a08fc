
ALTER TABLE idgen.series ADD year_starts text, ADD max_value bigint;
DROP FUNCTION idgen_internal.series_check_attachment;
