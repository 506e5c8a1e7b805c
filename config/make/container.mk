.PHONY: test-container
test-container: all ## as root: build the image without Docker, use it, and print its size
	@config/setup.sh test install roots container
	@$(MAKE) --no-print-directory test-models
	$(INSTALL_TESTS) -s tests/install/test_container.py
