EMBEDDED += $(wildcard server/console/*)

.PHONY: test-browser
test-browser: ## test the web console in Chromium; SCREENSHOTS=dir also pictures every screen
	@config/setup.sh build test browser
	@$(MAKE) --no-print-directory -j$(JOBS) all
	FACED_BINARY=$(abspath $(BUILD)/faced) FACED_SCREENSHOTS='$(SCREENSHOTS)' \
		$(PYTHON) -m pytest tests/browser $(PYTEST_ARGS)
