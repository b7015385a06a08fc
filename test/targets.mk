# Targets for developers; see docs/contributing/. None of them needs PGXS. Their variables (PG,
# PG_CONFIG, ASSERT, TESTS, FILES, SEED, FROM) reach the scripts through the environment.

# Not PYTHON, which PGXS sets. The distribution's packages serve only its own interpreter.
TEST_PYTHON ?= /usr/bin/python3
test_python = PYTHONPATH='$(abspath $(root))/test' $(TEST_PYTHON) -u

server_targets := demo psql dist test-regress
test_targets := test test-unit test-cluster test-sanitize test-versions fuzz demo-cluster
package_sets := setup-server setup-test setup-lint setup-deb setup-all

.PHONY: $(server_targets) $(test_targets) $(package_sets) setup lint bench torture deb

$(package_sets): setup-%:
	@bash $(root)/test/setup.sh $*

setup: setup-all
$(server_targets): setup-server
$(test_targets) bench torture: setup-test
lint: setup-lint

$(server_targets) $(test_targets) lint:
	@$(test_python) -m harness $@

bench torture:
	@$(test_python) -m $@

# In a copy, since dpkg-buildpackage cleans its tree and writes to the directory above.
deb: export PG_SUPPORTED_VERSIONS = $(or $(PG),installed)
deb: setup-deb
	rm -rf build/deb
	mkdir -p build/deb/source
	tar -C $(root) -c --exclude=./build --exclude=./.git . | tar -C build/deb/source -x
	cd build/deb/source && pg_buildext updatecontrol && MAKEFLAGS= dpkg-buildpackage -b --no-sign
	@ls build/deb/*.deb
