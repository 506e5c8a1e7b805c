# Replicas on PostgreSQL.
SERVER_LIBRARIES += libpq

# The API tests that never start a daemon.
WITHOUT_DATABASE := tests/api/test_eval.py
with_binary = FACED_BINARY=$(abspath $(BUILD)/faced)

.PHONY: postgres-packages test-postgres test-replicas bench-replicas
postgres-packages:
	@config/setup.sh build test postgres

test-postgres: postgres-packages $(BUILD)/faced ## run the API tests on PostgreSQL, and those of replicas
	$(with_binary) FACED_TEST_DATABASE=postgres $(PYTHON) -m pytest -n $$((2 * $(JOBS))) \
		tests/replicas tests/api $(WITHOUT_DATABASE:%=--ignore=%) -m 'not heavy' $(PYTEST_ARGS)

test-replicas: postgres-packages $(BUILD)/faced ## kill replicas and restart PostgreSQL under load, for minutes
	$(with_binary) FACED_TEST_LONG=1 $(PYTHON) -m pytest -s tests/replicas/test_storm.py $(PYTEST_ARGS)

bench-replicas: postgres-packages $(BUILD)/faced ## measure PostgreSQL beside SQLite; ROWS is photos or capacity, FACES the gallery
	@mkdir -p $(BUILD)/bench
	@$(with_binary) PYTHONPATH=tests $(PYTHON) -m bench.replicas $(FACES:%=--faces %) $(ROWS)
