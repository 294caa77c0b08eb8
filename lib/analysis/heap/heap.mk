# The library that --heap preloads is built into prof. It runs in the target, so it takes neither
# prof's own flags, such as sanitizers, nor a C library. Before glibc 2.34, dlsym() is in libdl.
HEAP_LIBRARY := $(BUILD)/lib/analysis/heap/libprofheap.so

$(HEAP_LIBRARY): lib/analysis/heap/preload/library.c lib/analysis/heap/abi.h lib/analysis/heap/heap.mk
	@mkdir -p $(@D)
	@echo '  CC      $<'
	@$(CC) -std=gnu11 -D_GNU_SOURCE -I. $(WARNINGS) $(filter -Werror,$(CFLAGS)) -O2 -fPIC -fno-plt \
		-fvisibility=hidden -fno-builtin -fno-stack-protector -U_FORTIFY_SOURCE \
		$(if $(filter arm64,$(BPF_ARCH)),-mno-outline-atomics,-fcf-protection=none) \
		-shared -nostdlib -Wl,--build-id,-z,now,--no-as-needed -l:libdl.so.2 -o $@ $<

$(BUILD)/lib/analysis/heap/install.o: $(HEAP_LIBRARY)
$(BUILD)/lib/analysis/heap/install.o lint: CPPFLAGS += -DHEAP_LIBRARY='"$(HEAP_LIBRARY)"'
