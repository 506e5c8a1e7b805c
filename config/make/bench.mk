PEERS := build/peers

.PHONY: bench
bench: $(PEERS)/installed ## measure faced beside its peers; ROWS chooses, QUICK=1 shortens
	@config/setup.sh build bench
	@$(MAKE) --no-print-directory try-test-photos
	@$(MAKE) --no-print-directory -j$(JOBS) all $(BUILD)/bench/libindex.so $(BUILD)/bench/fit \
		$(BUILD)/bench/libcluster.so
	@FACED_BINARY=$(abspath $(BUILD)/faced) PYTHONPATH=tests $(PEERS)/bin/python -m bench.run \
		$(if $(QUICK),--quick) $(ROWS)

# To be fair to face_recognition, its dlib must use BLAS, which the prebuilt wheel does not.
# conda-forge's does, and so does one that pip compiles, which takes some minutes.
$(PEERS)/installed: config/packages/peers.txt
	rm -rf $(PEERS)
	if command -v micromamba; then \
		micromamba create --quiet --yes --prefix $(abspath $(PEERS)) --override-channels \
			--channel conda-forge python=3.11 pip 'dlib=*=cpu*'; \
	else config/setup.sh build dlib && $(PYTHON) -m venv $(PEERS); fi
	$(PEERS)/bin/python -m pip install --quiet --requirement $<
	@touch $@

$(BUILD)/bench/libindex.so: tests/bench/index_driver.c $(wildcard core/search/* core/base/*)
	@mkdir -p $(@D)
	@$(COMPILE) -shared -fPIC -Wl,-Bsymbolic -o $@ $(filter %.c,$^) -lm

$(BUILD)/bench/fit: $(call objects,tests/bench/fit.c) $(BUILD)/libfaced.a
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(CORE_LINK)
