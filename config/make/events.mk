# Events over MQTT.
SERVER_LIBRARIES += libmosquitto

# What the tests import and Debian does not package. tests/harness/receivers.py looks there.
test-api test-postgres: build/python/installed
build/python/installed: config/packages/pypi-tests.txt
	@config/setup.sh test
	$(PYTHON) -m pip install --quiet --root-user-action=ignore --no-deps --upgrade --target $(@D) \
		--requirement $<
	@touch $@

.PHONY: bench-sightings
bench-sightings: postgres-packages $(BUILD)/faced ## list and expire sightings among a thousand and among ROWS
	@FACED_BINARY=$(abspath $(BUILD)/faced) PYTHONPATH=tests $(PYTHON) -m bench.sightings $(ROWS)
