// The arguments and results that Sqids and Hashids share, and their limits.
#pragma once

#include "core/number_list/letters.h"
#include "formats/arguments.h"

namespace idgen {

// The number of elements of an array that has one dimension, no NULL and at most `most` of them.
std::size_t checked_length(ArrayType* array, const char* name, std::size_t most);

// A bigint[]. Negative numbers come as large ones.
Numbers numbers_of(Datum datum);
Numbers nonnegative_numbers_of(Datum datum);
Datum numbers_datum(Numbers numbers);

// An ID that is to be decoded, without the space around it.
std::string_view id_text_of(Datum datum);

// Repeated characters are dropped.
Letters letters_of(std::string_view alphabet, std::size_t least);

inline char* buffer_for_id(Numbers numbers, std::size_t min_length) {
    return static_cast<char*>(palloc(room_for_id(numbers.size(), min_length)));
}

inline std::uint64_t* buffer_for_numbers(std::string_view id) {
    return static_cast<std::uint64_t*>(palloc(id.size() * sizeof(std::uint64_t)));
}

}  // namespace idgen
