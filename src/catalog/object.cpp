#include "catalog/object.h"

#include <openssl/sha.h>

#include "server/datum.h"

namespace idgen {
namespace {

constexpr int kMaxNameCharacters = 128;

bool is_plain(char c) {
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_';
}

void validate_name(ObjectName object) {
    if (!is_valid_name(object.name)) {
        ereport(ERROR, errcode(object.name.empty() ? ERRCODE_INVALID_NAME : ERRCODE_NAME_TOO_LONG),
                errmsg("invalid name for a %s: \"%s\"", object.info().noun, printable(object.name)),
                errdetail("A name has 1 to %d characters.", kMaxNameCharacters));
    }
}

void require_owner(const RangeVar* /*name*/, Oid relation, Oid /*previous*/, void* argument) {
    // The relation is not locked yet, so it may be gone; the lookup is then repeated.
    if (SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relation)) &&
        !owns_relation(relation, GetUserId())) {
        report_not_owner(*static_cast<ObjectName*>(argument));
    }
}

// It asks for no right to the schema, as a default that names the sequence needs none.
Oid resolve_sequence(ObjectName object) {
    if (OidIsValid(object.relation)) {
        return object.relation;
    }
    List* parts = NIL;
    if (!SplitIdentifierString(c_string(object.name), '.', &parts) || list_length(parts) != 2) {
        return InvalidOid;
    }
    return get_relname_relid(static_cast<char*>(lsecond(parts)),
                             get_namespace_oid(static_cast<char*>(linitial(parts)), true));
}

Oid find_sequence(ObjectName object, LOCKMODE lock) {
    const Oid relation = resolve_sequence(object);
    if (OidIsValid(relation) && lock != NoLock) {
        LockRelationOid(relation, lock);
    }
    const char relkind = get_rel_relkind(relation);
    if (relkind != RELKIND_SEQUENCE && relkind != '\0') {
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("\"%s\" is not a sequence", get_rel_name(relation)));
    }
    return relkind == RELKIND_SEQUENCE ? relation : InvalidOid;
}

Oid find(ObjectName object, LOCKMODE lock, RangeVarGetRelidCallback check) {
    RangeVar* name = makeRangeVar(const_cast<char*>(kSchema), relation_name(object), -1);
    const Oid relation = RangeVarGetRelidExtended(name, lock, RVR_MISSING_OK, check, &object);
    if (OidIsValid(relation) && get_rel_relkind(relation) != object.info().relkind) {
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("relation %s is in the place of %s", quoted_relation_name(object),
                       describe(object)),
                errhint("Move that relation out of schema idgen."));
    }
    pfree(name->relname);
    pfree(name);
    return relation;
}

}  // namespace

bool is_valid_name(std::string_view name) {
    const int bytes = static_cast<int>(name.size());
    return bytes > 0 && bytes <= kMaxNameCharacters * MAX_MULTIBYTE_CHAR_LEN &&
           pg_mbstrlen_with_len(name.data(), bytes) <= kMaxNameCharacters;
}

ObjectName object_argument(FunctionCallInfo fcinfo, int index) {
    const std::string_view kind = bytes_of(required_argument(fcinfo, index, "kind"));
    for (std::size_t i = 0; i < kKinds.size(); ++i) {
        if (kind == kKinds[i].name) {
            return {static_cast<Kind>(i),
                    bytes_of(required_argument(fcinfo, index + 1, kKinds[i].argument))};
        }
    }
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("unknown kind of object: \"%s\"", printable(kind)));
}

const char* qualified_name(Oid relation) {
    const char* name = get_rel_name(relation);
    return name != nullptr
               ? quote_qualified_identifier(get_namespace_name(get_rel_namespace(relation)), name)
               : psprintf("%u", relation);
}

int sorted_oid_index(const List* sorted, Oid oid) {
    const ListCell* first = list_head(sorted);
    const ListCell* last = first + list_length(sorted);
    const ListCell* found = std::lower_bound(
        first, last, oid, [](const ListCell& cell, Oid wanted) { return cell.oid_value < wanted; });
    return found != last && found->oid_value == oid ? static_cast<int>(found - first) : -1;
}

const char* describe(ObjectName object) {
    if (object.kind == Kind::kSequence) {
        return psprintf("sequence %s", OidIsValid(object.relation) ? qualified_name(object.relation)
                                                                   : printable(object.name));
    }
    return psprintf("%s \"%s\"", object.info().noun, printable(object.name));
}

// Databases and dumps hold these names, so the rule can never change. A short plain name stands as
// it is. Any other is its plain beginning, a "$", and 128 bits of the SHA-256 of its UTF-8 form,
// which is the same in every database encoding.
char* relation_name(ObjectName object) {
    constexpr std::size_t kMaxPlain = 56;
    constexpr std::size_t kMaxBeginning = 24;
    constexpr std::size_t kHashBytes = 16;

    if (object.kind == Kind::kSequence) {
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("a sequence has no relation in schema idgen"));
    }
    validate_name(object);
    const std::string_view name = object.name;
    const auto plain = static_cast<std::size_t>(
        std::find_if_not(name.begin(), name.end(), is_plain) - name.begin());
    if (plain == name.size() && plain <= kMaxPlain) {
        return psprintf("%s%.*s", object.info().relation_prefix, static_cast<int>(plain),
                        name.data());
    }

    const char* utf8 = c_string(name);
    if (GetDatabaseEncoding() != PG_SQL_ASCII) {
        utf8 = pg_server_to_any(utf8, static_cast<int>(name.size()), PG_UTF8);
    }
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    if (SHA256(reinterpret_cast<const unsigned char*>(utf8), strlen(utf8), digest.data()) ==
        nullptr) {
        ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR), errmsg("could not compute a SHA-256 hash"));
    }
    std::array<char, 2 * kHashBytes + 1> hash{};
    hex_encode(reinterpret_cast<const char*>(digest.data()), kHashBytes, hash.data());
    return psprintf("%s%.*s$%s", object.info().relation_prefix,
                    static_cast<int>(std::min(plain, kMaxBeginning)), name.data(), hash.data());
}

const char* quoted_relation_name(ObjectName object) {
    return quote_qualified_identifier(kSchema, relation_name(object));
}

Oid find_object(ObjectName object, LOCKMODE lock) {
    return object.kind == Kind::kSequence ? find_sequence(object, lock)
                                          : find(object, lock, nullptr);
}

Oid find_own_object(ObjectName object, LOCKMODE lock) {
    if (object.kind != Kind::kSequence) {
        return find(object, lock, require_owner);
    }
    const Oid sequence = find_counter(object);
    if (OidIsValid(sequence) && !owns_relation(sequence, GetUserId())) {
        report_not_owner(object);
    }
    return find_sequence(object, lock);
}

Oid find_counter(ObjectName object) {
    if (object.kind == Kind::kSequence) {
        const Oid sequence = resolve_sequence(object);
        return get_rel_relkind(sequence) == RELKIND_SEQUENCE ? sequence : InvalidOid;
    }
    if (object.kind == Kind::kKey || !is_valid_name(object.name)) {
        return InvalidOid;
    }
    const Oid counter = get_relname_relid(relation_name(object), get_namespace_oid(kSchema, false));
    return get_rel_relkind(counter) == object.info().relkind ? counter : InvalidOid;
}

void report_not_owner(ObjectName object) {
    ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("must be owner of %s", describe(object)));
}

void report_missing(ObjectName object) {
    if (object.kind == Kind::kSequence) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("%s does not exist", describe(object)));
    }
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("%s does not exist", describe(object)),
            errhint("Create it with %screate(%s).", object.info().function_prefix,
                    quote_literal_cstr(printable(object.name))));
}

void require_right_to_use(ObjectName object, Oid relation) {
    if (pg_class_aclcheck(relation, GetUserId(), object.info().privilege) != ACLCHECK_OK) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied for %s", describe(object)),
                object.kind == Kind::kSequence
                    ? 0
                    : errhint("Its owner can call %sgrant(%s, %s).", object.info().function_prefix,
                              quote_literal_cstr(printable(object.name)),
                              quote_literal_cstr(GetUserNameFromId(GetUserId(), false))));
    }
}

void run_command(const char* command) {
    SPI_connect();
    const int result = SPI_execute(command, false, 0);
    if (result < 0) {
        elog(ERROR, "SPI_execute failed: %s", SPI_result_code_string(result));
    }
    SPI_finish();
}

IDGEN_FUNCTION(idgen_describe) {
    return CStringGetTextDatum(describe(object_argument(fcinfo, 0)));
}

IDGEN_FUNCTION(idgen_counter) {
    const ObjectName object = object_argument(fcinfo, 0);
    if (object.kind != Kind::kSequence) {
        validate_name(object);
    }
    const Oid counter = find_counter(object);
    if (!OidIsValid(counter)) {
        PG_RETURN_NULL();
    }
    PG_RETURN_OID(counter);
}

IDGEN_FUNCTION(idgen_relation_name) {
    return DirectFunctionCall1(namein, CStringGetDatum(relation_name(object_argument(fcinfo, 0))));
}

}  // namespace idgen
