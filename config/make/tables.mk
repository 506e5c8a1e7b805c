.PHONY: tables
tables: $(BUILD)/faced ## print the methods' tables of docs/internals/accuracy.md, from the public face sets
	@FACED_BINARY=$(abspath $<) $(PYTHON) tests/tables.py
