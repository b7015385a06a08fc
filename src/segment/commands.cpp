// Creating, altering, dropping and sharing tags.
#include "generator/commands.h"

#include "catalog/lifecycle.h"
#include "segment/tag.h"

namespace idgen {

IDGEN_FUNCTION(segment_create) {
    const Definition definition = definition_from_call(Kind::kSegment, fcinfo);
    const SegmentRules rules = read_segment_rules(definition);
    if (rules.cut.residue.remainder >= 0 &&
        !cut_range(rules.start - 1, 1, rules.cut.residue, rules.max_value)) {
        definition.refuse("remainder", "No ID from start to max_value has it.");
    }
    create_generator(Kind::kSegment, definition, rules.start, fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(segment_alter) {
    alter_generator(Kind::kSegment, fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(segment_drop) {
    drop_generator(Kind::kSegment, fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(segment_grant) {
    grant_object(Kind::kSegment, fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(segment_revoke) {
    revoke_object(Kind::kSegment, fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(idgen_store_segment) {
    return store_definition(Kind::kSegment, fcinfo,
                            [](const Definition& definition) { read_segment_rules(definition); });
}

}  // namespace idgen
