# Building for another architecture, against its Debian packages in a folder of their own.
ifdef CROSS
triplet_arm64 := aarch64-linux-gnu
triplet_amd64 := x86_64-linux-gnu
TRIPLET := $(or $(triplet_$(ARCH)),$(error ARCH must be arm64 or amd64, not "$(ARCH)"))
SYSROOT := $(abspath build/sysroot-$(ARCH))
sysroot_libraries := $(SYSROOT)/usr/lib/$(TRIPLET)
EMULATOR := qemu-$(firstword $(subst -, ,$(TRIPLET)))
export QEMU_LD_PREFIX := $(SYSROOT)

override CC := $(TRIPLET)-gcc --sysroot=$(SYSROOT)
AR := $(TRIPLET)-ar
OBJDUMP := $(TRIPLET)-objdump
PKG_CONFIG := env -u PKG_CONFIG_PATH PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(sysroot_libraries)/pkgconfig:$(SYSROOT)/usr/share/pkgconfig pkg-config

# The libraries among the packages. The tools are this system's own.
sysroot_packages = $(shell cd config/packages && grep -h '^libheif-plugin' build*.txt; \
	grep -h '^[^# ]*-dev' build*.txt test*.txt $(if $(ONNX_RUNTIME),runtime.txt))

# make brings an included file up to date before all else, and starts again if that changed it.
# So pkg-config is never asked about a sysroot that is not there.
include $(SYSROOT)/unpacked.mk
$(SYSROOT)/unpacked.mk: $(if $(OFFLINE)$(MAKE_RESTARTS),,check-sysroot)
ifndef OFFLINE
	@config/setup.sh build emulator $(ARCH)
	@config/sysroot.sh $(ARCH) $(SYSROOT) $(sysroot_packages:%='%')
endif
	@[ -f $@ ] || touch $@
.PHONY: check-sysroot
endif
