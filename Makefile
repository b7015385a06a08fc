PG_CONFIG ?= pg_config

# The source tree, which differs from the working directory in a VPATH build.
root := $(patsubst %/,%,$(dir $(firstword $(MAKEFILE_LIST))))
sources = $(patsubst $(root)/%,%,$(sort $(wildcard $(addprefix $(root)/,$(1)))))

folders := src src/* src/*/* src/*/*/*

VPATH := $(filter-out .,$(root))

.DEFAULT_GOAL := all

MODULE_big = pg_idgen
OBJS = $(filter-out $(call module_objects,*),$(patsubst %.cpp,%.o,$(call sources,$(folders:%=%/*.cpp))))
include $(root)/sql/scripts.mk

REGRESS = $(basename $(notdir $(call sources,expected/*.out)))
REGRESS_OPTS = --inputdir=$(root) --load-extension=pg_idgen --encoding=UTF8 --no-locale

# The server's headers are system headers: older ones are not valid C++20.
PG_CPPFLAGS = -I$(root)/src -isystem $(shell $(PG_CONFIG) --includedir-server)
PG_CPPFLAGS += -DIDGEN_VERSION=\"$(version)\"
# libpq's come last: its directory may hold the pg_config.h of another version.
PG_CPPFLAGS += -idirafter $(shell $(PG_CONFIG) --includedir)
PG_CXXFLAGS += -std=c++20 -fno-exceptions -fno-rtti -fvisibility=hidden -fno-plt -Wextra -MMD -MP
ifdef WERROR
PG_CXXFLAGS += -Werror
endif
SHLIB_LINK = -pthread -lcrypto -lstdc++

# For tests: assertions and UBSan, in libraries that a server built without them can load. The
# server's -fwrapv would hide signed overflow.
ifdef ASSERT
sanitize = -fsanitize=undefined,float-cast-overflow -fno-sanitize=vptr -fno-sanitize-recover=all
PG_CPPFLAGS += -DUSE_ASSERT_CHECKING -D_GLIBCXX_ASSERTIONS
PG_CXXFLAGS += $(sanitize) -fno-wrapv -O1 -g1
PG_LDFLAGS += $(sanitize)
endif

# Optional modules. A provider's module/ folder is built as pg_idgen_NAME if the
# NAME_header and NAME_library of its module.mk are found. WITHOUT="NAME ..."
# leaves modules out all the same. The hub's module is not optional: it only defers loading libpq.
module_folder = src/remote/providers/$(1)/module
module_objects = $(patsubst %.cpp,%.o,$(call sources,$(call module_folder,$(1))/*.cpp))
module_makefiles := $(call sources,$(call module_folder,*)/module.mk)
modules := $(patsubst $(call module_folder,%)/module.mk,%,$(module_makefiles))
include $(addprefix $(root)/,$(module_makefiles))

all_objects = $(OBJS) $(call module_objects,*)
EXTRA_CLEAN = $(all_objects:.o=.d) $(call module_objects,*) $(modules:%=pg_idgen_%$(DLSUFFIX))
EXTRA_CLEAN += pch.h pch.h.d pch.h.gch

# The JIT cannot inline these functions, so bitcode would only make clang a
# requirement.
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs 2>/dev/null)
ifneq ($(wildcard $(PGXS)),)
include $(PGXS)

has_library = $(shell echo 'int main(void) { return 0; }' | \
    $(CC) $(CPPFLAGS) -include $($(1)_header) -xc - $(LDFLAGS) -l$($(1)_library) \
          -o /dev/null 2>/dev/null && echo $(1))
found := hub $(foreach name,$(filter-out hub $(WITHOUT),$(modules)),$(call has_library,$(name)))
module_files = $(found:%=pg_idgen_%$(DLSUFFIX))
why_left_out = $(if $(filter $(1),$(WITHOUT)),WITHOUT names it,lib$($(1)_library) or $($(1)_header) was not found)

all: $(module_files) report-modules
install: install-modules
uninstall: uninstall-modules
.PHONY: report-modules install-modules uninstall-modules

# After the base library, so that the compiler's output does not bury it.
report-modules: all-lib $(module_files)
	@$(foreach name,$(filter-out $(found),$(modules)), \
	    echo 'Left out pg_idgen_$(name): $(call why_left_out,$(name)).';) true

install-modules: $(module_files) installdirs
	$(if $(module_files),$(INSTALL_SHLIB) $(module_files) '$(DESTDIR)$(pkglibdir)/')

uninstall-modules:
	rm -f $(modules:%='$(DESTDIR)$(pkglibdir)/pg_idgen_%$(DLSUFFIX)')

$(foreach name,$(modules),$(eval pg_idgen_$(name)$(DLSUFFIX): $(call module_objects,$(name))))
$(modules:%=pg_idgen_%$(DLSUFFIX)): pg_idgen_%$(DLSUFFIX):
	$(LINK.shared) -o $@ $^ $(LDFLAGS) $(LDFLAGS_SL) $(BE_DLLLIBS) -l$($*_library) -lstdc++
else
# Not an $(error): "make test" and "make demo" install what is missing.
all install installcheck:
	@echo 'PGXS was not found through "$(PG_CONFIG)". Install the PostgreSQL server headers' \
	      '("make setup" does, on Debian and Ubuntu), or set PG_CONFIG.' >&2; exit 1
endif

%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $(CFLAGS_SL) $(CPPFLAGS) $(use_pch) -c -o $@ $<

# Parsing pg.h would be most of the work on each file outside the core, so it is precompiled.
# Compilers look for the result beside a header of its name, hence pch.h in the build directory.
server_objects = $(filter-out src/core/%,$(OBJS))
$(server_objects): use_pch = -include pch.h
$(server_objects): src/server/pg.h | pch.h.gch

src/catalog/version.o: RELEASES

pch.h.gch: src/server/pg.h RELEASES
	echo '#include "server/pg.h"' >pch.h
	$(CXX) $(CXXFLAGS) $(CFLAGS_SL) $(CPPFLAGS) -xc++-header -o $@ pch.h

-include $(all_objects:.o=.d)
-include $(root)/test/targets.mk
