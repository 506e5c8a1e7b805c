# `make help` lists the targets. Each file in config/make adds those of one topic.

defined_in_header = $(shell sed -n 's/^.define $1 "*\([0-9.]*\)"*$$/\1/p' core/faced.h)
VERSION := $(call defined_in_header,FACED_VERSION)
SONAME := libfaced.so.$(call defined_in_header,FACED_API_VERSION)
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:

# SANITIZE=address or SANITIZE=thread builds into a folder of its own. So does ARCH=arm64 or
# ARCH=amd64 on a machine of the other kind, and the tests then run the programs through wrappers.
SANITIZE ?=
ARCH :=
CROSS := $(if $(ARCH),$(filter-out $(shell dpkg --print-architecture),$(ARCH)))
BUILD ?= build$(CROSS:%=/%)$(SANITIZE:%=/%)
RUNNABLE := $(BUILD)$(if $(CROSS),/qemu)
# A build uses ONNX Runtime if it is there. ONNX_RUNTIME=1 fetches it, and installs it with faced.
override ONNX_RUNTIME := $(filter-out 0,$(ONNX_RUNTIME))
JOBS ?= $(shell nproc)
PKG_CONFIG ?= pkg-config
OBJDUMP ?= objdump
# Debian's own interpreter is the one that sees Debian's Python packages.
PYTHON ?= /usr/bin/python3

CORE_LIBRARIES := lapacke openblas
SERVER_LIBRARIES := libmicrohttpd libcjson sqlite3 nettle libutf8proc uuid libseccomp
EMBEDDED := $(wildcard schema/*.yaml schema/*/*.sql)

CFLAGS ?= $(if $(SANITIZE),-O1,-O3) -g1
sanitize_address := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
sanitize_thread := -fsanitize=thread
hardening := -fstack-protector-strong $(if $(SANITIZE),,-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
# Dependencies' headers count as system headers, so that only our own code is warned about.
library_flags = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $1 2>/dev/null))
PREPROCESS = -std=gnu11 -D_GNU_SOURCE -I. $(LIBRARY_FLAGS) \
	$(if $(SANITIZE),-DFACED_SANITIZED) $(FEATURE_FLAGS) $(CPPFLAGS)
COMPILE = $(CC) $(PREPROCESS) -Wall -Wextra -Werror -Wshadow -Wvla -pthread -fno-math-errno \
	$(hardening) $(sanitize_$(SANITIZE)) $(CFLAGS)
LINK = $(CC) -pthread $(sanitize_$(SANITIZE)) -Wl,--as-needed,-z,relro,-z,now $(LDFLAGS)
CORE_LINK = $(shell $(PKG_CONFIG) --libs $(CORE_LIBRARIES)) $(CORE_LINK_EXTRA) -lm
SERVER_LINK = $(shell $(PKG_CONFIG) --libs $(SERVER_LIBRARIES)) $(CORE_LINK)

objects = $(patsubst %.c,$(BUILD)/objects/%.o,$1)
CORE_SOURCES := $(wildcard core/*/*.c core/*/*/*.c)
SERVER_SOURCES := $(wildcard server/*/*.c server/*/*/*.c)

include $(sort $(wildcard config/make/*.mk))
LIBRARY_FLAGS := $(call library_flags,$(CORE_LIBRARIES) $(SERVER_LIBRARIES))

.PHONY: all run clean help
all: $(BUILD)/faced ## build the program

run: ## install what is missing, build and serve; ARGS passes flags
	@config/setup.sh build
	@$(MAKE) --no-print-directory try-photos
	@$(MAKE) --no-print-directory -j$(JOBS) all
	$(BUILD)/faced serve $(ARGS)

clean: ## remove everything that was built
	rm -rf build

help: ## list the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## \(.*\)/\1\t\2/p' Makefile config/make/*.mk | expand -t 20

# Taking the archives whole makes a name that two files define an error.
$(BUILD)/faced: $(call objects,server/main.c) $(BUILD)/libserver.a $(BUILD)/libfaced.a
	@echo "linking $@"
	@$(LINK) -o $@ -Wl,--whole-archive $^ -Wl,--no-whole-archive $(SERVER_LINK)

# `make install` links the shared library from this archive.
$(call objects,$(CORE_SOURCES)): OBJECT_FLAGS := -fPIC -fno-semantic-interposition
$(BUILD)/libfaced.a: $(call objects,$(CORE_SOURCES))
$(BUILD)/libserver.a: $(call objects,$(SERVER_SOURCES)) $(BUILD)/embedded.o
$(BUILD)/%.a:
	@rm -f $@
	@$(AR) qcs $@ $^

# Older systems, such as Ubuntu 22.04, would fail later with a compiler's riddle.
.PHONY: supported-system
supported-system:
	@$(PKG_CONFIG) --exists --print-errors 'libheif >= 1.15' 'libtiff-4 >= 4.5' || { \
		echo 'faced needs Debian 12, Ubuntu 24.04 or later, with the packages that' \
			'`config/setup.sh build` installs. Elsewhere, use the container.' >&2; exit 1; }

$(BUILD)/objects/%.o: %.c | supported-system
	@mkdir -p $(@D)
	@echo "compiling $<"
	@$(COMPILE) $(OBJECT_FLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/embedded.o: config/embed.sh $(EMBEDDED)
	@mkdir -p $(@D)
	@config/embed.sh $(sort $(EMBEDDED)) >$(BUILD)/embedded.c
	@$(COMPILE) -c -o $@ $(BUILD)/embedded.c

-include $(shell find $(BUILD)/objects -name '*.d' 2>/dev/null)
