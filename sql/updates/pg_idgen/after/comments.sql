
-- Under 1.1 a user could replace a definition's comment, and a series' comment named its cluster.
SELECT idgen_internal.rewrite_comment(kind, name) FROM idgen.generators
WHERE kind <> 'sequence' AND counter <> 'idgen.snow_default'::regclass;
