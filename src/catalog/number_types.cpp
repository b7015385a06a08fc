#include "catalog/number_types.h"

namespace idgen {
namespace {

constexpr int kDigitsOfBigint = 19;

// The highest whole number with so many digits.
Datum nines(int digits) {
    const int count = std::max(digits, 0);
    auto* text = static_cast<char*>(palloc0(count + 2));
    text[0] = '0';
    memset(text + 1, '9', count);
    return DirectFunctionCall3(numeric_in, CStringGetDatum(text), ObjectIdGetDatum(InvalidOid),
                               Int32GetDatum(-1));
}

Datum as_numeric(int64 value) {
    return DirectFunctionCall1(int8_numeric, Int64GetDatum(value));
}

}  // namespace

// The server keeps its own decoding private to numeric.c. The modifier holds the precision in its
// upper half, and the scale as a signed number of 11 bits.
std::optional<NumericShape> numeric_shape(Oid type, int32 modifier) {
    constexpr int32 kScaleBits = 0x7ff;
    constexpr int32 kScaleSign = 0x400;
    if (getBaseTypeAndTypmod(type, &modifier) != NUMERICOID || modifier < VARHDRSZ) {
        return std::nullopt;
    }
    modifier -= VARHDRSZ;
    return NumericShape{modifier >> 16, ((modifier & kScaleBits) ^ kScaleSign) - kScaleSign};
}

IDGEN_FUNCTION(idgen_highest_of_type) {
    const Oid type = PG_GETARG_OID(0);
    int32 modifier = PG_GETARG_INT32(1);
    if (!SearchSysCacheExists1(TYPEOID, ObjectIdGetDatum(type))) {
        PG_RETURN_NULL();
    }
    if (const std::optional<NumericShape> shape = numeric_shape(type, modifier)) {
        return nines(shape->precision - shape->scale);
    }
    switch (getBaseTypeAndTypmod(type, &modifier)) {
        case INT2OID:
            return as_numeric(PG_INT16_MAX);
        case INT4OID:
            return as_numeric(PG_INT32_MAX);
        case INT8OID:
            return as_numeric(PG_INT64_MAX);
        case VARCHAROID:
            if (modifier > VARHDRSZ && modifier - VARHDRSZ < kDigitsOfBigint) {
                return nines(modifier - VARHDRSZ);
            }
            PG_RETURN_NULL();
        default:
            PG_RETURN_NULL();
    }
}

IDGEN_FUNCTION(idgen_lowest_of_type) {
    const Oid type = PG_GETARG_OID(0);
    int32 modifier = PG_GETARG_INT32(1);
    if (!SearchSysCacheExists1(TYPEOID, ObjectIdGetDatum(type))) {
        PG_RETURN_NULL();
    }
    if (const std::optional<NumericShape> shape = numeric_shape(type, modifier)) {
        return DirectFunctionCall1(numeric_uminus, nines(shape->precision - shape->scale));
    }
    const Oid base = getBaseTypeAndTypmod(type, &modifier);
    if ((base == VARCHAROID || base == BPCHAROID) && modifier > VARHDRSZ &&
        modifier - VARHDRSZ <= kDigitsOfBigint) {
        // The sign takes one character.
        return DirectFunctionCall1(numeric_uminus, nines(modifier - VARHDRSZ - 1));
    }
    return as_numeric(base == INT2OID   ? PG_INT16_MIN
                      : base == INT4OID ? PG_INT32_MIN
                                        : PG_INT64_MIN);
}

}  // namespace idgen
