# `make test-arm64` cross-builds prof and tests it in a QEMU guest. It is not part of `make test`.
ARM64 := $(abspath $(BUILD)/arm64)
ARM64_ROOT := $(ARM64)/root
ARM64_LIBRARIES := $(ARM64_ROOT)/usr/lib/aarch64-linux-gnu $(ARM64_ROOT)/lib/aarch64-linux-gnu
# These must come before the cross compiler's own C library headers, which do not mix with them.
ARM64_HEADERS := $(ARM64_ROOT)/usr/include/aarch64-linux-gnu $(ARM64_ROOT)/usr/include

.PHONY: test-arm64
test-arm64:
	@tests/install-packages build test arm64
	@cat tests/packages/build*.txt | cmp -s - $(ARM64)/complete || tests/arm64/make-root $(ARM64)
	@mkdir -p $(ARM64)/bin
	@PKG_CONFIG_SYSROOT_DIR=$(ARM64_ROOT) \
		PKG_CONFIG_LIBDIR=$(firstword $(ARM64_LIBRARIES))/pkgconfig:$(ARM64_ROOT)/usr/share/pkgconfig \
		$(MAKE) all BUILD=$(BUILD)/arm64/objects PROGRAM=$(ARM64)/bin/prof BPF_ARCH=arm64 \
		CC='aarch64-linux-gnu-gcc --sysroot=$(ARM64_ROOT) $(ARM64_HEADERS:%=-isystem %)' \
		AR=aarch64-linux-gnu-ar \
		LDFLAGS='$(ARM64_LIBRARIES:%=-Wl,-rpath-link=%)'
	@tests/arm64/run $(ARM64) $(BATS)
