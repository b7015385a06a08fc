// Which defaults name which objects. A name in a default is only text to the server, so it records
// no dependency, and the stored expressions have to be read.
#pragma once

#include "catalog/object.h"

namespace idgen {

// One mention of an object in the default of a column or a domain.
struct Mention {
    ObjectAddress holder;
    ObjectName object;
    Oid called;
    std::string_view function;  // its name in the extension
    bool is_whole;              // the call is the whole default, apart from casts
    const Node* expression;     // the whole default
};

// A list of Mention, in the current memory context.
List* find_mentions();

// A column or domain whose default names the object, described for a message, or nullptr.
const char* describe_default_that_names(ObjectName object);

// The OIDs of the sequences that defaults pass to segment_nextval().
List* sequences_in_defaults();

}  // namespace idgen
