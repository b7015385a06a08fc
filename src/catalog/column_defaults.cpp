#include "catalog/column_defaults.h"

#include "catalog/expression.h"
#include "core/ascii.h"
#include "server/datum.h"

namespace idgen {
namespace {

struct Search {
    ObjectAddress holder;
    const Node* expression;
    const Node* whole;
    List* mentions;
};

std::optional<ObjectName> literal_object(Kind kind, const Node* argument) {
    if (kind == Kind::kSequence) {
        const std::optional<Oid> sequence = literal_relation(argument);
        return sequence ? std::optional(ObjectName{kind, qualified_name(*sequence), *sequence})
                        : std::nullopt;
    }
    const std::optional<std::string_view> name = literal_text(argument);
    return name ? std::optional(ObjectName{kind, *name}) : std::nullopt;
}

// In this extension's functions, an argument's name tells which kind of object it names.
void inspect_call(const OwnCall& call, bool is_whole, Search& search) {
    for (int i = 0; call.argument_names != nullptr && i < list_length(call.arguments); ++i) {
        const auto* kind = std::find_if(kKinds.begin(), kKinds.end(), [&](const KindInfo& info) {
            // Many functions take a "name", so that one counts only in the kind's own.
            const std::string_view argument = call.argument_names[i];
            return argument == info.argument &&
                   (argument != "name" || call.name.starts_with(info.function_prefix));
        });
        if (kind == kKinds.end()) {
            continue;
        }
        if (const auto object =
                literal_object(static_cast<Kind>(kind - kKinds.begin()), call.argument(i))) {
            auto* mention = new (palloc(sizeof(Mention))) Mention{
                search.holder, *object, call.called, call.name, is_whole, search.expression};
            search.mentions = lappend(search.mentions, mention);
        }
    }
}

bool inspect_expression(Node* node, void* context) {
    if (node == nullptr) {
        return false;
    }
    auto& search = *static_cast<Search*>(context);
    if (const std::optional<OwnCall> call = as_own_call(node)) {
        inspect_call(*call, node == search.whole, search);
    }
    return walk_expression(node, inspect_expression, context);
}

// Most defaults call only built-in functions, and need not be parsed.
bool calls_added_function(std::string_view stored) {
    constexpr std::string_view kField = ":funcid ";
    for (auto at = stored.find(kField); at != std::string_view::npos;
         at = stored.find(kField, at)) {
        at += kField.size();
        const auto oid = parse_integer(stored.substr(at, stored.find(' ', at) - at));
        if (!oid || *oid >= FirstNormalObjectId) {
            return true;
        }
    }
    return false;
}

void inspect_catalog(Oid catalog, AttrNumber expression_column,
                     ObjectAddress (*holder_of)(HeapTuple), Search& search) {
    Relation relation = table_open(catalog, AccessShareLock);
    SysScanDesc scan = systable_beginscan(relation, InvalidOid, false, nullptr, 0, nullptr);
    while (HeapTuple row = systable_getnext(scan)) {
        bool is_null = false;
        const Datum stored =
            heap_getattr(row, expression_column, RelationGetDescr(relation), &is_null);
        if (!is_null && calls_added_function(bytes_of(stored))) {
            auto* expression = static_cast<Node*>(stringToNode(TextDatumGetCString(stored)));
            search.expression = expression;
            search.holder = holder_of(row);
            search.whole = strip_casts(expression);
            inspect_expression(expression, &search);
        }
    }
    systable_endscan(scan);
    table_close(relation, AccessShareLock);
}

}  // namespace

List* find_mentions() {
    Search search{};
    inspect_catalog(
        AttrDefaultRelationId, Anum_pg_attrdef_adbin,
        [](HeapTuple row) {
            const auto* form = reinterpret_cast<Form_pg_attrdef>(GETSTRUCT(row));
            return ObjectAddress{RelationRelationId, form->adrelid, form->adnum};
        },
        search);
    inspect_catalog(
        TypeRelationId, Anum_pg_type_typdefaultbin,
        [](HeapTuple row) {
            return ObjectAddress{TypeRelationId,
                                 reinterpret_cast<Form_pg_type>(GETSTRUCT(row))->oid, 0};
        },
        search);
    return search.mentions;
}

const char* describe_default_that_names(ObjectName object) {
    const List* mentions = find_mentions();
    for (int i = 0; i < list_length(mentions); ++i) {
        const auto* mention = static_cast<const Mention*>(list_nth(mentions, i));
        if (mention->object.kind == object.kind && mention->object.name == object.name) {
            if (const char* description = getObjectDescription(&mention->holder, true)) {
                return description;
            }
        }
    }
    return nullptr;
}

List* sequences_in_defaults() {
    const List* mentions = find_mentions();
    List* sequences = NIL;
    for (int i = 0; i < list_length(mentions); ++i) {
        const ObjectName& object = static_cast<const Mention*>(list_nth(mentions, i))->object;
        if (object.kind == Kind::kSequence) {
            sequences = lappend_oid(sequences, object.relation);
        }
    }
    return sequences;
}

IDGEN_FUNCTION(idgen_defaults) {
    const ResultSet result(fcinfo);
    const List* mentions = find_mentions();
    for (int i = 0; i < list_length(mentions); ++i) {
        const auto* mention = static_cast<const Mention*>(list_nth(mentions, i));
        result.add(
            {ObjectIdGetDatum(mention->holder.classId), ObjectIdGetDatum(mention->holder.objectId),
             Int32GetDatum(mention->holder.objectSubId), text_datum(mention->object.info().name),
             text_datum(mention->object.name), ObjectIdGetDatum(mention->called),
             BoolGetDatum(mention->is_whole), text_datum(mention->function)});
    }
    return 0;
}

}  // namespace idgen
