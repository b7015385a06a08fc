// The trigger of the catalog tables, through which every definition comes into effect.
#include "generator/definition/catalog.h"
#include "generator/definition/commands.h"
#include "generator/history/stamping.h"

namespace idgen {
namespace {

const DefinedKind& kind_of_trigger(FunctionCallInfo fcinfo) {
    const auto* trigger = reinterpret_cast<TriggerData*>(fcinfo->context);
    if (CALLED_AS_TRIGGER(fcinfo) && TRIGGER_FIRED_FOR_ROW(trigger->tg_event) &&
        TRIGGER_FIRED_BEFORE(trigger->tg_event)) {
        for (const DefinedKind* kind : defined_kinds()) {
            if (kind->catalog != nullptr &&
                catalog_of(*kind) == RelationGetRelid(trigger->tg_relation)) {
                return *kind;
            }
        }
    }
    ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
            errmsg("function must be the row trigger of its catalog"));
}

// A restore may have replaced the counter, with its comment, and left the row of the earlier
// counter behind. Nothing else makes the two differ.
std::optional<Definition> earlier_definition(const Definition& definition, Oid counter) {
    const std::optional<Definition> comment = valid_comment(definition.kind(), counter);
    return comment ? comment : valid_row(definition.object());
}

bool is_same(const Option& option, Column a, Column b) {
    if (!a || !b) {
        return !a && !b;
    }
    if (option.is_same != nullptr) {
        return option.is_same(*a, *b);
    }
    return datum_image_eq(*a, *b, get_typbyval(option.type), get_typlen(option.type));
}

void require_fixed_options_kept(const Definition& definition, const Definition& earlier,
                                bool is_update) {
    for (const Option& option : definition.kind().options) {
        const bool may_change = option.change == Option::kAnyTime ||
                                option.change == Option::kByServer ||
                                (option.change == Option::kOnRestore && !is_update);
        if (!may_change && !is_same(option, definition.get(option), earlier.get(option))) {
            refuse_change(definition, option);
        }
    }
}

}  // namespace

Datum store_definition(FunctionCallInfo fcinfo) {
    const DefinedKind& kind = kind_of_trigger(fcinfo);
    const auto* trigger = reinterpret_cast<TriggerData*>(fcinfo->context);
    TupleDesc type = RelationGetDescr(trigger->tg_relation);
    const bool is_update = TRIGGER_FIRED_BY_UPDATE(trigger->tg_event);
    Definition definition =
        Definition::from_row(kind, type, is_update ? trigger->tg_newtuple : trigger->tg_trigtuple);
    const ObjectName object = definition.object();
    if (is_update &&
        Definition::from_row(kind, type, trigger->tg_trigtuple).name() != object.name) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("a %s cannot be renamed", object.info().noun));
    }

    const Oid counter = lock_to_alter(object);
    kind.check(definition);
    const std::optional<Definition> earlier = earlier_definition(definition, counter);
    if (earlier) {
        require_fixed_options_kept(definition, *earlier, is_update);
    }
    kind.accept(definition, earlier ? &*earlier : nullptr, counter);
    if (const GeneratorKind* engine = kind.with_counter()) {
        record_gap(counter, engine->gap(definition));
    }

    if (is_update) {
        CommandCounterIncrement();
    } else {
        delete_row(object);
    }
    write_comment(definition, counter);
    // A change to a user table sends no invalidation of its own.
    CacheInvalidateRelcacheByRelid(counter);
    return PointerGetDatum(definition.to_row(type));
}

IDGEN_FUNCTION(idgen_store_definition) {
    return store_definition(fcinfo);
}

}  // namespace idgen
