#include "remote/providers/etcd/json.h"

#include "core/ascii.h"
#include "server/text.h"

namespace idgen::etcd {

Json Json::parse(std::string_view text) {
    MemoryContext context = CurrentMemoryContext;
    Jsonb* volatile document = nullptr;
    // The parser holds nothing but memory, so its error needs no transaction to clean up.
    PG_TRY();
    { document = DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(c_string(text)))); }
    PG_CATCH();
    {
        MemoryContextSwitchTo(context);
        FlushErrorState();
    }
    PG_END_TRY();
    Json json;
    if (document != nullptr) {
        JsonbToJsonbValue(document, &json.value_);
    }
    return json;
}

bool Json::is_object() const {
    return value_.type == jbvBinary && JsonContainerIsObject(value_.val.binary.data);
}

Json Json::operator[](const char* name) const {
    return Json(is_object() ? getKeyJsonValueFromContainer(value_.val.binary.data, name,
                                                           static_cast<int>(strlen(name)), nullptr)
                            : nullptr);
}

std::size_t Json::length() const {
    return value_.type == jbvBinary && JsonContainerIsArray(value_.val.binary.data)
               ? JsonContainerSize(value_.val.binary.data)
               : 0;
}

Json Json::at(std::size_t index) const {
    return Json(index < length() ? getIthJsonbValueFromContainer(value_.val.binary.data, index)
                                 : nullptr);
}

bool Json::is_true() const {
    return value_.type == jbvBool && value_.val.boolean;
}

std::string_view Json::text() const {
    return value_.type == jbvString ? std::string_view(value_.val.string.val, value_.val.string.len)
                                    : "";
}

std::int64_t Json::integer() const {
    return parse_integer(text()).value_or(0);
}

std::string_view Json::bytes() const {
    const std::string_view encoded = text();
    const int capacity = pg_b64_dec_len(static_cast<int>(encoded.size()));
    void* decoded = palloc(capacity);
    const int length = pg_b64_decode(encoded.data(), static_cast<int>(encoded.size()),
                                     static_cast<Base64Byte*>(decoded), capacity);
    return {static_cast<char*>(decoded), static_cast<std::size_t>(std::max(length, 0))};
}

const char* json_text(const char* text) {
    StringInfoData literal;
    initStringInfo(&literal);
    escape_json(&literal, text);
    return literal.data;
}

const char* json_bytes(std::string_view bytes) {
    const int capacity = pg_b64_enc_len(static_cast<int>(bytes.size()));
    auto* encoded = static_cast<char*>(palloc0(capacity + 1));
    if (pg_b64_encode(reinterpret_cast<const Base64Byte*>(bytes.data()),
                      static_cast<int>(bytes.size()), encoded, capacity) < 0) {
        elog(ERROR, "could not encode in base 64");
    }
    return json_text(encoded);
}

}  // namespace idgen::etcd
