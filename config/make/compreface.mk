SDK := build/compreface-sdk
export FACED_TEST_SDK ?= $(abspath $(SDK)/bin/python)

.PHONY: compreface-sdk
compreface-sdk: $(SDK)/installed ## fetch CompreFace's Python client, which one API test runs
$(SDK)/installed: config/packages/compreface-sdk.txt
	@config/setup.sh lint
	$(PYTHON) -m venv $(SDK)
	$(SDK)/bin/pip install --quiet --requirement $<
	@touch $@
