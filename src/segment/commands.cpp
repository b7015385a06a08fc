// Creating, altering, dropping and sharing tags.
#include "generator/commands.h"

#include "catalog/lifecycle.h"
#include "segment/tag.h"
#include "source/mailbox.h"
#include "source/servers.h"

namespace idgen {
namespace {

Address mailbox_of(std::string_view tag) {
    return {state_key(find_object({Kind::kSegment, tag}, NoLock))};
}

// Bad syntax is left for read_segment_rules().
void require_right_to_name(std::string_view source, IfMissing if_missing) {
    if (const SourceNames sources(source); sources.complaint == nullptr) {
        require_sources(sources, GetUserId(), if_missing);
    }
}

// The writer's right is checked, and not the owner's: a restore loads rows before grants. It may
// also lack the foreign server, and one bad row would fail the COPY of them all.
void accept_definition(const Definition& definition) {
    read_segment_rules(definition);
    if (!definition.is_null("source")) {
        require_right_to_name(definition.text("source"), IfMissing::kSkip);
    }
    // The trigger's lock keeps out everybody who could ask again under the old definition.
    remove_mailbox(mailbox_of(definition.name()));
}

// An empty source is how segment_alter() says none, and is stored as NULL.
HeapTuple without_empty_source(HeapTuple row, TupleDesc type) {
    const Definition definition(type, row);
    if (definition.is_null("source")) {
        return row;
    }
    if (const SourceNames sources(definition.text("source"));
        sources.count > 0 || sources.complaint != nullptr) {
        return row;
    }
    int column = SPI_fnumber(type, "source");
    Datum nothing = 0;
    bool is_null = true;
    return heap_modify_tuple_by_cols(row, type, 1, &column, &nothing, &is_null);
}

}  // namespace

IDGEN_FUNCTION(segment_create) {
    const Definition definition = definition_from_call(Kind::kSegment, fcinfo);
    const SegmentRules rules = read_segment_rules(definition);
    if (rules.cut.residue.remainder >= 0 &&
        !cut_range(rules.start - 1, 1, rules.cut.residue, rules.max_value)) {
        definition.refuse("remainder", "No ID from start to max_value has it.");
    }
    if (rules.cut.source != 0) {
        require_right_to_name(definition.text("source"), IfMissing::kRefuse);
    }
    create_generator(Kind::kSegment, definition, rules.start, fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(segment_alter) {
    constexpr int kSourceArgument = 8;
    alter_generator(Kind::kSegment, fcinfo);
    if (!PG_ARGISNULL(kSourceArgument)) {
        require_right_to_name(bytes_of(PG_GETARG_DATUM(kSourceArgument)), IfMissing::kRefuse);
    }
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(segment_drop) {
    const Address mailbox = mailbox_of(bytes_of(required_argument(fcinfo, 0, "tag")));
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
    if (CALLED_AS_TRIGGER(fcinfo)) {
        // A copy, since the executor frees the rows that it passed.
        auto* trigger = static_cast<TriggerData*>(palloc(sizeof(TriggerData)));
        *trigger = *reinterpret_cast<TriggerData*>(fcinfo->context);
        HeapTuple& row = TRIGGER_FIRED_BY_UPDATE(trigger->tg_event) ? trigger->tg_newtuple
                                                                    : trigger->tg_trigtuple;
        if (row != nullptr &&
            RelationGetRelid(trigger->tg_relation) == catalog_of(Kind::kSegment)) {
            row = without_empty_source(row, RelationGetDescr(trigger->tg_relation));
        }
        fcinfo->context = reinterpret_cast<Node*>(trigger);
    }
    return store_definition(Kind::kSegment, fcinfo, accept_definition);
}

}  // namespace idgen
