// Which defaults name which objects. A name in a default is only text to the server, so it records
// no dependency, and the stored expressions have to be read.
#pragma once

#include "catalog/object.h"

namespace idgen {

// A column or domain whose default names the object, described for a message, or nullptr.
const char* describe_default_that_names(ObjectName object);

// The OIDs of the sequences that defaults pass to segment_nextval().
List* sequences_in_defaults();

}  // namespace idgen
