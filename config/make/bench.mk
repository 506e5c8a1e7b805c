PEERS := build/peers

.PHONY: bench
bench: $(PEERS)/installed $(BUILD)/bench/libindex.so ## measure faced beside its peers; ROWS chooses, QUICK=1 shortens
	@config/setup.sh build
	@$(MAKE) --no-print-directory try-test-photos
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@FACED_BINARY=$(abspath $(BUILD)/faced) PYTHONPATH=tests $(PEERS)/bin/python -m bench.run \
		$(if $(QUICK),--quick) $(ROWS)

$(PEERS)/installed: config/packages/peers.txt
	@config/setup.sh bench
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --upgrade --requirement $<
	$(PEERS)/bin/pip install --quiet --upgrade --no-deps face_recognition
	@touch $@

$(BUILD)/bench/libindex.so: tests/bench/index_driver.c $(wildcard core/search/* core/base/*)
	@mkdir -p $(@D)
	@$(COMPILE) -shared -fPIC -Wl,-Bsymbolic -o $@ $(filter %.c,$^) -lm
