// Creating, altering, dropping and sharing tags.
#include "generator/definition/commands.h"

#include "catalog/lifecycle.h"
#include "kinds/segment/kind.h"
#include "remote/source/mailbox.h"
#include "remote/source/servers.h"

namespace idgen {
namespace {

// The trigger lets a missing server pass, for a restore. Somebody who names one hears of it.
void require_given_source(const Definition& given) {
    require_right_to_name_source(given, IfMissing::kRefuse);
}

}  // namespace

IDGEN_FUNCTION(segment_create) {
    const Definition definition = definition_from_call(segment_kind(), fcinfo);
    const SegmentRules rules = read_segment_rules(definition);
    if (rules.residue.remainder >= 0 &&
        !cut_range(rules.start - 1, 1, rules.residue, rules.max_value)) {
        definition.refuse("remainder", "No ID from start to max_value has it.");
    }
    require_given_source(definition);
    create_generator(definition, rules.start, fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(segment_alter) {
    require_given_source(alter_generator(segment_kind(), fcinfo));
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(segment_set) {
    require_given_source(set_option(segment_kind(), fcinfo));
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(segment_drop) {
    const ObjectName tag{Kind::kSegment, bytes_of(required_argument(fcinfo, 0, "tag"))};
    const StateKey key = state_key(find_object(tag, NoLock));
    drop_generator(segment_kind(), fcinfo);
    remove_mailbox({key});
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

}  // namespace idgen
