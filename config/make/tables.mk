.PHONY: tables
tables: $(BUILD)/faced ## print the accuracy tables of docs/methods.md, from the public face sets
	@FACED_BINARY=$(abspath $<) $(PYTHON) tests/tables.py
