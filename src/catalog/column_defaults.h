// Which defaults name which objects. A name in a default is only text to the server, so it records
// no dependency, and the stored expressions have to be read.
#pragma once

#include "catalog/object.h"

namespace idgen {

const Node* strip_casts(const Node* node);

// The argument's text, if it is a literal. Nothing is evaluated: folding constants would run other
// users' functions with our caller's rights.
std::optional<std::string_view> literal_text(const Node* argument);

// A column or domain whose default names the object, described for a message, or nullptr.
const char* describe_default_that_names(ObjectName object);

}  // namespace idgen
