// Reading stored expressions. Nothing is evaluated: folding constants would run other users'
// functions with our caller's rights.
#pragma once

#include "server/pg.h"

namespace idgen {

// What a cast converts, or nullptr if the node is no cast.
const Node* cast_argument(const Node* node);
const Node* strip_casts(const Node* node);

// The literal under any casts, or nullptr.
const Const* as_literal(const Node* node);
std::optional<std::string_view> literal_text(const Node* node);
std::optional<Oid> literal_relation(const Node* node);
std::optional<int64> literal_number(const Node* node);

// A call of one of this extension's functions, with all its arguments in their declared order. It
// may go by another SQL name for the same C function.
struct OwnCall {
    Oid called;
    Oid function;  // the extension's own, whose names follow
    std::string_view name;
    const List* arguments;
    char** argument_names;  // nullptr if they have none

    [[nodiscard]] const Node* argument(int index) const {
        return static_cast<const Node*>(list_nth(arguments, index));
    }
};

std::optional<OwnCall> as_own_call(const Node* node);

}  // namespace idgen
