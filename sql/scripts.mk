# The control files and extension scripts. See "The extension scripts and releases" in
# docs/contributing/.

versions := $(shell sed -n 's/^\([0-9][0-9.]*\).*/\1/p' $(root)/RELEASES)
version := $(lastword $(versions))
previous := $(lastword $(filter-out $(version),$(versions)))

extensions := $(basename $(basename $(call sources,*.control.in)))
scripts := $(foreach name,$(extensions),$(name)--$(version).sql $(name)--$(previous)--$(version).sql)

MODULEDIR = extension
DATA = $(filter-out $(scripts:%=sql/released/%),$(call sources,sql/released/*.sql))
DATA_built = $(extensions:=.control) $(scripts:%=sql/%) sql/pg_idgen_standin.sql

%.control: %.control.in RELEASES
	sed 's/@version@/$(version)/' $< >$@

# The stand-in is a file of its own, and idgen.eject holds the same text.
standin = $(call sources,sql/standin/[0-9]*.sql)
with_standin = sed $(standin:%=-e '/^-- The functions of the stand-in$$/r $(root)/%')

sql/pg_idgen_standin.sql: sql/standin/begin.sql $(standin) sql/standin/end.sql
	@mkdir -p $(@D)
	cat $^ >$@

definitions = $(call sources,$(if $(filter pg_idgen,$(1)),sql/objects,sql/extensions/$(1))/*.sql)
changes = $(call sources,sql/updates/$(1)/$(2)/*.sql)

# A block that begins with "-- once VERSION {" makes what cannot be replaced, so an update leaves
# out those of earlier versions.
without_earlier_blocks = sed -e '/^-- once $(version) {$$/,/^-- }$$/b' -e '/^-- once .* {$$/,/^-- }$$/d'

# Joins a script's parts, given the command that loads it and a filter.
define join_script
@mkdir -p $(@D)
printf '\\echo Use "%s" to load this file. \\quit\n\n' '$(1)' | \
    cat - $(filter-out %/pg_idgen_standin.sql,$^) | $(with_standin) | $(2) >$@
@released=$(root)/sql/released/$(@F); [ ! -f $$released ] || cmp -s $@ $$released || \
    { echo '$(version) is released. Add the next version to RELEASES.' >&2; rm $@; exit 1; }
endef

define script_rules
sql/$(1)--$(version).sql: $(call definitions,$(1)) sql/pg_idgen_standin.sql
	$$(call join_script,CREATE EXTENSION $(1),cat)

sql/$(1)--$(previous)--$(version).sql: $(call changes,$(1),before) $(call definitions,$(1)) \
        $(call changes,$(1),after) sql/pg_idgen_standin.sql
	$$(call join_script,ALTER EXTENSION $(1) UPDATE,$$(without_earlier_blocks))
endef
$(foreach name,$(extensions),$(eval $(call script_rules,$(name))))

.PHONY: release
release: $(scripts:%=sql/%)
	cp $^ $(root)/sql/released/
	cd $(root)/sql/released && sha256sum $(scripts) >>SHA256SUMS
