# Targets for developers; see docs/development.md. None of them needs PGXS. Their variables (PG,
# PG_CONFIG, TESTS, FILES, SEED) reach the scripts through the environment.

# Not PYTHON, which PGXS sets. The distribution's packages serve only its own interpreter.
TEST_PYTHON ?= /usr/bin/python3
test_python = PYTHONPATH='$(abspath $(root))/test' $(TEST_PYTHON) -u

harness_targets := test test-unit test-regress test-cluster psql

.PHONY: $(harness_targets)
$(harness_targets):
	@$(test_python) -m harness $@
