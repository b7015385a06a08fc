// Creating, altering, dropping and sharing tags.
#include "generator/commands.h"

#include "catalog/lifecycle.h"
#include "kinds/segment/tag.h"
#include "remote/source/mailbox.h"
#include "remote/source/servers.h"

namespace idgen {
namespace {

MailboxKey mailbox_of(std::string_view tag) {
    return {state_key(find_object({Kind::kSegment, tag}, NoLock))};
}

// The source's syntax has been checked.
void require_right_to_name_source(const Definition& definition, IfMissing if_missing) {
    if (!definition.is_null("source")) {
        require_sources(SourceNames(definition.text("source")), GetUserId(), if_missing);
    }
}

// An empty source is how segment_alter() says none, and is stored as NULL.
Definition without_source(const Definition& definition) {
    int column = SPI_fnumber(definition.type(), "source");
    Datum nothing = 0;
    bool is_null = true;
    return {definition.type(), heap_modify_tuple_by_cols(definition.row(), definition.type(), 1,
                                                         &column, &nothing, &is_null)};
}

Definition accept_definition(const Definition& definition) {
    const bool has_source = read_segment_rules(definition).cut.source != 0;
    // The writer's right is checked, and not the owner's: a restore loads rows before grants. It
    // may also lack the foreign server, and one bad row would fail the COPY of them all.
    require_right_to_name_source(definition, IfMissing::kSkip);
    // The trigger's lock keeps out everybody who could ask again under the old definition.
    remove_mailbox(mailbox_of(definition.name()));
    return has_source ? definition : without_source(definition);
}

}  // namespace

IDGEN_FUNCTION(segment_create) {
    const Definition definition = definition_from_call(Kind::kSegment, fcinfo);
    const SegmentRules rules = read_segment_rules(definition);
    if (rules.cut.residue.remainder >= 0 &&
        !cut_range(rules.start - 1, 1, rules.cut.residue, rules.max_value)) {
        definition.refuse("remainder", "No ID from start to max_value has it.");
    }
    require_right_to_name_source(definition, IfMissing::kRefuse);
    create_generator(Kind::kSegment, definition, rules.start, fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(segment_alter) {
    alter_generator(Kind::kSegment, fcinfo);
    require_right_to_name_source(definition_from_call(Kind::kSegment, fcinfo), IfMissing::kRefuse);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(segment_drop) {
    const MailboxKey mailbox = mailbox_of(bytes_of(required_argument(fcinfo, 0, "tag")));
    drop_generator(Kind::kSegment, fcinfo);
    remove_mailbox(mailbox);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(idgen_check_segment) {
    read_segment_rules(Definition::from_datum(PG_GETARG_DATUM(0)));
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
    return store_definition(Kind::kSegment, fcinfo, accept_definition);
}

}  // namespace idgen
