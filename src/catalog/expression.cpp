#include "catalog/expression.h"

#include "server/datum.h"

namespace idgen {

const Node* strip_casts(const Node* node) {
    for (;;) {
        if (IsA(node, RelabelType)) {
            node = reinterpret_cast<const Node*>(reinterpret_cast<const RelabelType*>(node)->arg);
        } else if (IsA(node, CoerceViaIO)) {
            node = reinterpret_cast<const Node*>(reinterpret_cast<const CoerceViaIO*>(node)->arg);
        } else if (IsA(node, CoerceToDomain)) {
            node =
                reinterpret_cast<const Node*>(reinterpret_cast<const CoerceToDomain*>(node)->arg);
        } else if (const auto* call = reinterpret_cast<const FuncExpr*>(node);
                   IsA(node, FuncExpr) && (call->funcformat == COERCE_IMPLICIT_CAST ||
                                           call->funcformat == COERCE_EXPLICIT_CAST)) {
            node = static_cast<const Node*>(linitial(call->args));
        } else {
            return node;
        }
    }
}

const Const* as_literal(const Node* node) {
    const auto* literal = reinterpret_cast<const Const*>(strip_casts(node));
    return IsA(literal, Const) ? literal : nullptr;
}

std::optional<std::string_view> literal_text(const Node* node) {
    const Const* literal = as_literal(node);
    if (literal == nullptr || literal->constisnull) {
        return std::nullopt;
    }
    switch (literal->consttype) {
        case NAMEOID:
            return NameStr(*DatumGetName(literal->constvalue));
        case TEXTOID:
        case VARCHAROID:
            return bytes_of(literal->constvalue);
        default:
            return std::nullopt;
    }
}

std::optional<int64> literal_number(const Node* node) {
    const Const* literal = as_literal(node);
    if (literal == nullptr || literal->constisnull) {
        return std::nullopt;
    }
    switch (literal->consttype) {
        case INT4OID:
            return DatumGetInt32(literal->constvalue);
        case INT8OID:
            return DatumGetInt64(literal->constvalue);
        default:
            return std::nullopt;
    }
}

std::optional<OwnCall> as_own_call(const Node* node) {
    const auto* call = reinterpret_cast<const FuncExpr*>(node);
    if (!IsA(node, FuncExpr) || call->funcid < FirstNormalObjectId ||
        getExtensionOfObject(ProcedureRelationId, call->funcid) !=
            get_extension_oid("pg_idgen", false)) {
        return std::nullopt;
    }
    HeapTuple function = SearchSysCache1(PROCOID, ObjectIdGetDatum(call->funcid));
    if (!HeapTupleIsValid(function)) {
        return std::nullopt;
    }
    Oid* types = nullptr;
    char** names = nullptr;
    char* modes = nullptr;
    get_func_arg_info(function, &types, &names, &modes);
    const OwnCall found{
        call->funcid,
        pstrdup(NameStr(reinterpret_cast<Form_pg_proc>(GETSTRUCT(function))->proname)),
        expand_function_arguments(call->args, false, call->funcresulttype, function), names};
    ReleaseSysCache(function);
    return found;
}

}  // namespace idgen
