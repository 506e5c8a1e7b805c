# Installing, and the Debian package. The templates are in config/install.
PREFIX ?= /usr/local
SYSCONFDIR ?= $(if $(filter /usr,$(PREFIX)),,$(PREFIX))/etc
installed_models = $(PREFIX)/share/faced/models
to_prefix = '$(DESTDIR)$(PREFIX)'
installed_ini = '$(DESTDIR)$(SYSCONFDIR)/faced/faced.ini'

# If ONNX Runtime is asked for, it is either files to copy or a package of the system's.
wanted_runtime = $(if $(ONNX_RUNTIME),$(or $(runtime_folder), \
	$(error ONNX Runtime is not here. Get it with `make runtime`)))
own_runtime = $(if $(filter $(abspath $(RUNTIME))/%,$(wanted_runtime)),$(wildcard $(RUNTIME)/lib/*.so.[0-9]))
runtime_package = $(if $(wanted_runtime),$(if $(own_runtime),,$(subst .so.,,$(runtime_name))))
model_files := yunet_n_dynamic.onnx sface.onnx sface.ini minifasnet.onnx
ready_models = $(wildcard $(model_files:%=$(MODELS)/%))
# Link flags whose rpath does not name the build folder.
relocated = $(subst :$(runtime_folder),,$1)

fill_in = sed -e 's|@PREFIX@|$(PREFIX)|g' -e 's|@SYSCONFDIR@|$(SYSCONFDIR)|g' \
	-e 's|@MODELS@|$(installed_models)|g' -e 's|@VERSION@|$(VERSION)|g'
# $(call put,MODE,FILE) installs its standard input.
put = install -D -m $1 /dev/stdin $2

.PHONY: install install-program install-library uninstall deb ready-to-install
install: ready-to-install ## install under PREFIX (/usr/local) and DESTDIR; OFFLINE=1 fetches nothing
	@$(MAKE) --no-print-directory install-program install-library
	@echo "faced is installed in $(DESTDIR)$(PREFIX)."

ready-to-install:
ifndef OFFLINE
	@config/setup.sh build
	@$(MAKE) --no-print-directory try-photos
endif
	@$(MAKE) --no-print-directory -j$(JOBS) all

# The program is linked again, to look for its runtime and its models under PREFIX.
install-program: $(call objects,server/main.c) $(BUILD)/libserver.a $(BUILD)/libfaced.a | all
	$(if $(filter /%,$(PREFIX)),,$(error PREFIX must be an absolute path, not "$(PREFIX)"))
	@umask 022 && mkdir -p $(to_prefix)/bin && $(LINK) -s -o $(to_prefix)/bin/faced $(PREPROCESS) \
		-DFACED_DEFAULT_MODELS='"$(installed_models)"' server/config/default_models.c $^ \
		$(call relocated,$(SERVER_LINK))
	@$(if $(own_runtime),install -D -m 644 -t $(to_prefix)/lib/faced $(own_runtime))
	@$(if $(ready_models),install -D -m 644 -t '$(DESTDIR)$(installed_models)' $(ready_models))
	@$(fill_in) config/install/faced-models.sh | $(call put,755,$(to_prefix)/bin/faced-models)
	@install -D -p -m 644 -t $(to_prefix)/share/faced/get-models \
		$(addprefix config/models/,download.sh install.sh pinned.txt sface.ini) $(wildcard config/models/*.py)
	@config/install/manual.sh $(to_prefix)/bin/faced $(EMULATOR) | $(fill_in) | \
		$(call put,644,$(to_prefix)/share/man/man1/faced.1)
	@$(fill_in) config/install/faced.service | \
		$(call put,644,$(to_prefix)/lib/systemd/system/faced.service)
	@install -D -m 644 config/install/faced.sysusers $(to_prefix)/lib/sysusers.d/faced.conf
	@[ -e $(installed_ini) ] || sed -f config/install/service-settings.sed config/faced.ini | \
		$(fill_in) | $(call put,644,$(installed_ini))

install-library: $(BUILD)/libfaced.a
	@umask 022 && mkdir -p $(to_prefix)/lib && $(LINK) -s -shared -Wl,-soname,$(SONAME),-z,defs \
		-Wl,--version-script=config/install/libfaced.map \
		-o $(to_prefix)/lib/$(SONAME) -Wl,--whole-archive $< -Wl,--no-whole-archive \
		$(call relocated,$(CORE_LINK))
	@ln -sf $(SONAME) $(to_prefix)/lib/libfaced.so
	@install -D -m 644 -t $(to_prefix)/include core/faced.h
	@$(fill_in) config/install/faced.pc | $(call put,644,$(to_prefix)/lib/pkgconfig/faced.pc)

uninstall: ## remove what `make install` put there; settings, data and added models stay
	rm -rf $(addprefix $(to_prefix)/,bin/faced bin/faced-models include/faced.h lib/faced \
		lib/libfaced.so lib/$(SONAME) lib/pkgconfig/faced.pc lib/systemd/system/faced.service \
		lib/sysusers.d/faced.conf share/man/man1/faced.1 share/faced/get-models \
		$(model_files:%=share/faced/models/%))
	@[ ! -d $(to_prefix)/share/faced ] || find $(to_prefix)/share/faced -type d -empty -delete

deb: ready-to-install ## build a package for this system's release into build/, or with ARCH=arm64 into build/arm64
	@$(if $(OFFLINE),,config/setup.sh deb)
	@rm -rf $(BUILD)/deb $(BUILD)/faced_*.deb
	@mkdir $(BUILD)/deb
	@cp -R config/install/debian $(BUILD)/deb
	@$(fill_in) -e "s|@DATE@|$$(date -R)|" -i $(BUILD)/deb/debian/changelog
	@$(if $(CROSS),cp $(SYSROOT)/shlibs $(BUILD)/deb/debian/shlibs.local)
	@cd $(BUILD)/deb && DH_QUIET=1 dpkg-architecture --force $(CROSS:%=--host-arch %) --command \
		$(MAKE) -s -f debian/rules binary SOURCE='$(CURDIR)' \
		LIBRARY_FOLDER='$(sysroot_libraries)' RUNTIME_PACKAGE=$(runtime_package)

# The library's example includes it as its users do.
lint: CPPFLAGS += -Icore

# Where the bare Debian roots of the long tests are kept.
export FACED_TEST_ROOTS ?= $(abspath build/roots)
INSTALL_TESTS = FACED_BINARY=$(abspath $(BUILD)/faced) $(PYTHON) -m pytest $(PYTEST_ARGS)

.PHONY: test-install test-install-full
test-install: all ## test `make install` and the package, in a temporary folder
	@config/setup.sh test deb install
	$(INSTALL_TESTS) -n $(JOBS) --dist loadfile $(patsubst %,tests/install/test_%.py,prefix package unit)

test-install-full: all ## as root: install both ways in a bare Debian 12, and use what is installed
	@config/setup.sh test deb install roots
	$(INSTALL_TESTS) tests/install/test_bare_system.py
