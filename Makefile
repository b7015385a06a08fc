PG_CONFIG ?= pg_config

# The source tree, which differs from the working directory in a VPATH build.
root := $(patsubst %/,%,$(dir $(firstword $(MAKEFILE_LIST))))
sources = $(patsubst $(root)/%,%,$(sort $(wildcard $(addprefix $(root)/,$(1)))))

VPATH := $(filter-out .,$(root))

EXTENSION = pg_idgen
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(root)/pg_idgen.control)

MODULE_big = pg_idgen
OBJS = $(patsubst %.cpp,%.o,$(call sources,src/*.cpp src/*/*.cpp src/core/*/*.cpp))
DATA_built = sql/pg_idgen--1.0.sql

REGRESS = $(basename $(notdir $(call sources,expected/*.out)))
REGRESS_OPTS = --inputdir=$(root) --load-extension=pg_idgen --encoding=UTF8 --no-locale

# The server's headers are system headers: older ones are not valid C++20.
PG_CPPFLAGS = -I$(root)/src -isystem $(shell $(PG_CONFIG) --includedir-server)
PG_CXXFLAGS = -std=c++20 -fno-exceptions -fno-rtti -fno-plt -Wextra -MMD -MP
# PGXS hides symbols from 16 on. Before that, PG_FUNCTION_INFO_V1 does not
# export its function, so -fvisibility=hidden would hide the entry points too.
PG_CXXFLAGS += -fno-semantic-interposition
ifdef WERROR
PG_CXXFLAGS += -Werror
endif
SHLIB_LINK = -lcrypto -lstdc++
EXTRA_CLEAN = $(OBJS:.o=.d)

# The JIT cannot inline these functions, so bitcode would only make clang a
# requirement.
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs 2>/dev/null)
ifneq ($(wildcard $(PGXS)),)
include $(PGXS)
else
# Not an $(error): "make test" and "make demo" install what is missing.
all install installcheck:
	@echo 'PGXS was not found through "$(PG_CONFIG)". Install the PostgreSQL server headers' \
	      '("make setup" does, on Debian and Ubuntu), or set PG_CONFIG.' >&2; exit 1
endif

%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $(CFLAGS_SL) $(CPPFLAGS) -c -o $@ $<

sql/pg_idgen--1.0.sql: $(call sources,sql/1.0/*.sql)
	@mkdir -p $(@D)
	cat $^ >$@

-include $(OBJS:.o=.d)
-include $(root)/test/targets.mk
