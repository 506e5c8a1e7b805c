.PHONY: accuracy priors
accuracy: $(BUILD)/faced ## measure the figures of docs/internals/accuracy.md, with all the draws
	FACED_BINARY=$(abspath $<) FACED_TEST_LONG=1 $(PYTHON) -m pytest -q -s -m heavy \
		tests/api/test_accuracy.py tests/api/test_strangers.py

priors: $(BUILD)/fit_priors ## refit the thresholds that small crop galleries start from
	$< $(addprefix $(FACED_TEST_DATA)/data/,yale orl yaleb) >$(BUILD)/fitted.h
	clang-format --style=file:.clang-format $(BUILD)/fitted.h >core/decide/fitted.h

$(BUILD)/fit_priors: $(call objects,tests/accuracy/fit_priors.c) $(BUILD)/libfaced.a
	$(LINK) -o $@ $^ $(CORE_LINK)
