# Photo support: ONNX Runtime, the model files, and their calibration.
CORE_LIBRARIES += inih nettle
MODELS ?= models
# Shared by every build for one architecture, and the tests' models by all.
RUNTIME := build/onnxruntime$(CROSS:%=-%)
export FACED_TEST_MODELS ?= $(abspath build/test-models)

ifeq ($(shell $(PKG_CONFIG) --exists libonnxruntime 2>/dev/null && echo found),found)
runtime_flags := $(call library_flags,libonnxruntime)
runtime_folder := $(shell $(PKG_CONFIG) --variable=libdir libonnxruntime)
else ifneq ($(wildcard $(RUNTIME)/lib),)
runtime_flags := -isystem $(RUNTIME)/include
runtime_folder := $(abspath $(RUNTIME)/lib)
# An old-style rpath holds for libraries' own dependencies too. conda-forge's runtime needs its
# own libstdc++ to be the one that the image decoders load first. An installed program finds a
# copy of the folder in ../lib/faced.
CORE_LINK_EXTRA += -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../lib/faced:$(runtime_folder)'
endif

ifdef runtime_folder
runtime_name := $(shell $(OBJDUMP) -p $(runtime_folder)/libonnxruntime.so | awk '/SONAME/ {print $$2}')
FEATURE_FLAGS += $(runtime_flags) -DFACED_ONNX_RUNTIME='"$(runtime_name)"'
CORE_SOURCES := $(filter-out core/network/runtime_absent.c,$(CORE_SOURCES))
else
NOT_COMPILED += core/network/runtime_onnx.c
CORE_SOURCES := $(filter-out core/network/runtime_onnx.c,$(CORE_SOURCES))
endif

# Rewritten only when the runtime comes, goes or changes.
$(call objects,$(wildcard core/network/runtime_*.c)): $(BUILD)/runtime-name
$(BUILD)/runtime-name: runtime-changed
	@mkdir -p $(@D)
	@echo '$(runtime_name)' | cmp -s - $@ || echo '$(runtime_name)' >$@

.PHONY: runtime-changed runtime models test-models test-portraits try-photos try-test-photos
runtime: ## get ONNX Runtime, for networks that faced's engine does not cover; the next build uses it
	@config/setup.sh build $(if $(CROSS),,runtime)
	@$(PKG_CONFIG) --exists libonnxruntime || config/models/runtime.sh $(RUNTIME) $(CROSS)

models: ## put the face models in MODELS (./models), from their makers or the folder FROM
	@config/setup.sh build
	@PYTHON=$(PYTHON) config/models/install.sh '$(MODELS)' '$(FROM)'

test-models: ## gather the tests' face models in build/test-models; reuses those in FROM or MODELS
	@config/setup.sh build test
	@PYTHON=$(PYTHON) tests/photos/models.sh '$(FACED_TEST_MODELS)' '$(FACED_TEST_DATA)/models' \
		'$(or $(FROM),$(MODELS))'

test-portraits: ## take two public-domain portraits out of Debian's packages, for the tests and the demo
	@tests/photos/portraits.sh build/test-portraits

# For targets that must succeed on a machine that can download nothing.
try-photos: $(if $(ONNX_RUNTIME),runtime)
	@$(MAKE) --no-print-directory models || \
		echo 'Photos are off until `make models` succeeds. Crops and matrices work.'

try-test-photos:
	@$(MAKE) --no-print-directory test-models || \
		echo 'No face models: the tests and the demo leave photos out until `make test-models` succeeds.'
	@$(MAKE) --no-print-directory test-portraits || \
		echo 'No portraits: what needs them is left out until `make test-portraits` succeeds.'

$(call objects,core/face/statistics.c): config/models/sface.statistics

.PHONY: calibrate
calibrate: $(BUILD)/describe ## fit MANIFEST's statistics to the people in FACES, and any faces in MORE
	$(if $(and $(MANIFEST),$(FACES)),,$(error Usage: make calibrate MANIFEST=file FACES=folder))
	$(PYTHON) config/calibrate/calibrate.py $< '$(MODELS)' '$(MANIFEST)' '$(FACES)' $(MORE:%='%')

$(BUILD)/describe: $(call objects,config/calibrate/describe.c) $(BUILD)/libfaced.a
	@$(LINK) -o $@ $^ $(CORE_LINK)

.PHONY: photo-rates
photo-rates: $(BUILD)/faced $(BUILD)/describe ## measure docs/internals/decision.md; ROWS is checks, groups or conditions by name
	FACED_BINARY=$(abspath $<) PYTHONPATH=tests:config/calibrate $(PYTHON) \
		tests/accuracy/photo_rates.py $(BUILD)/describe $(BUILD)/corpus.pickle $(ROWS)

.PHONY: test-photos
test-photos: $(BUILD)/faced ## run the long form of the photo tests, and print their figures
	FACED_TEST_LONG=1 FACED_BINARY=$(abspath $<) $(PYTHON) -m pytest -s tests/api/test_photo*.py
