#include "remote/module.h"

#include <dlfcn.h>
#include <unistd.h>

namespace idgen {
namespace {

// A module is loaded from this library's own directory. A copy elsewhere on the search path could
// be of another release.
const char* path_of(const Module& module) {
    Dl_info self{};
    if (dladdr(reinterpret_cast<void*>(&require_module), &self) == 0) {
        elog(ERROR, "could not find the path of pg_idgen");
    }
    char* directory = pstrdup(self.dli_fname);
    get_parent_directory(directory);
    return psprintf("%s/%s%s", directory, module.name, strrchr(self.dli_fname, '.'));
}

}  // namespace

const void* require_module(Module& module) {
    if (module.functions != nullptr) {
        return module.functions;
    }
    const char* path = path_of(module);
    if (access(path, F_OK) != 0) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("module %s is not installed", module.name),
                errhint("Install the module's package, or build and install pg_idgen again with "
                        "the development files of %s.",
                        module.library));
    }
    module.functions = reinterpret_cast<const void* (*)()>(
        load_external_function(path, module.name, true, nullptr))();
    return module.functions;
}

}  // namespace idgen
