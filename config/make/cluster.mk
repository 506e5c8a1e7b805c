$(BUILD)/bench/libcluster.so: tests/bench/cluster_driver.c $(BUILD)/libfaced.a
	@mkdir -p $(@D)
	@$(COMPILE) -shared -fPIC -Wl,-Bsymbolic -o $@ $^ $(CORE_LINK)
