#include "catalog/expression.h"

#include "server/datum.h"

namespace idgen {
namespace {

bool is_member(Oid function) {
    return getExtensionOfObject(ProcedureRelationId, function) ==
           get_extension_oid("pg_idgen", false);
}

PGFunction address_of(Oid function) {
    FmgrInfo info;
    fmgr_info(function, &info);
    return info.fn_addr;
}

// The extension's function that has the same C code, or InvalidOid. Those that name a generator or
// a key have the same name in C as in SQL.
Oid find_original(HeapTuple alias) {
    const auto* form = reinterpret_cast<Form_pg_proc>(GETSTRUCT(alias));
    if (form->prolang != ClanguageId) {
        return InvalidOid;
    }
    bool is_null = false;
    const char* symbol =
        TextDatumGetCString(SysCacheGetAttr(PROCOID, alias, Anum_pg_proc_prosrc, &is_null));
    CatCList* namesakes = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(symbol));
    Oid original = InvalidOid;
    for (int i = 0; i < namesakes->n_members; ++i) {
        const auto* other =
            reinterpret_cast<Form_pg_proc>(GETSTRUCT(&namesakes->members[i]->tuple));
        if (other->pronargs == form->pronargs && is_member(other->oid) &&
            address_of(other->oid) == address_of(form->oid)) {
            original = other->oid;
        }
    }
    ReleaseSysCacheList(namesakes);
    return original;
}

}  // namespace

const Node* cast_argument(const Node* node) {
    if (IsA(node, RelabelType)) {
        return reinterpret_cast<const Node*>(reinterpret_cast<const RelabelType*>(node)->arg);
    }
    if (IsA(node, CoerceViaIO)) {
        return reinterpret_cast<const Node*>(reinterpret_cast<const CoerceViaIO*>(node)->arg);
    }
    if (IsA(node, CoerceToDomain)) {
        return reinterpret_cast<const Node*>(reinterpret_cast<const CoerceToDomain*>(node)->arg);
    }
    const auto* call = reinterpret_cast<const FuncExpr*>(node);
    if (IsA(node, FuncExpr) &&
        (call->funcformat == COERCE_IMPLICIT_CAST || call->funcformat == COERCE_EXPLICIT_CAST)) {
        return static_cast<const Node*>(linitial(call->args));
    }
    return nullptr;
}

const Node* strip_casts(const Node* node) {
    while (const Node* argument = cast_argument(node)) {
        node = argument;
    }
    return node;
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

std::optional<Oid> literal_relation(const Node* node) {
    const Const* literal = as_literal(node);
    if (literal == nullptr || literal->constisnull || literal->consttype != REGCLASSOID) {
        return std::nullopt;
    }
    return DatumGetObjectId(literal->constvalue);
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
    if (!IsA(node, FuncExpr) || call->funcid < FirstNormalObjectId) {
        return std::nullopt;
    }
    HeapTuple called = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(call->funcid));
    if (!HeapTupleIsValid(called)) {
        return std::nullopt;
    }
    const Oid own = is_member(call->funcid) ? call->funcid : find_original(called);
    HeapTuple function =
        OidIsValid(own) ? SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(own)) : nullptr;
    if (!HeapTupleIsValid(function)) {
        return std::nullopt;
    }
    Oid* types = nullptr;
    char** names = nullptr;
    char* modes = nullptr;
    get_func_arg_info(function, &types, &names, &modes);
    return OwnCall{
        call->funcid, own, NameStr(reinterpret_cast<Form_pg_proc>(GETSTRUCT(function))->proname),
        expand_function_arguments(call->args, false, call->funcresulttype, called), names};
}

}  // namespace idgen
