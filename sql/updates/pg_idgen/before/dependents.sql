
DROP FUNCTION idgen_internal.plan_attributes, idgen_internal.plan_ulids, idgen_internal.printed,
    idgen_internal.ulid_users, idgen_internal.widening_obstacle;
