# `make` builds ./prof. Everything else that is generated goes under build/.

BUILD ?= build
PROGRAM ?= prof
JOBS ?= $(shell nproc)
ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS))$(filter clean,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(JOBS)
endif
MAKEFLAGS += --no-print-directory

LIBRARIES := libdw libelf libtraceevent libzstd zlib ncursesw libbpf capstone liblzma
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
COMPILE_FLAGS = -std=gnu11 -D_GNU_SOURCE -I. -pthread $(WARNINGS) $(CPPFLAGS) \
	$(patsubst -I%,-isystem %,$(filter -I%,$(LIBRARY_FLAGS)))

LIB_SOURCES := $(filter-out %.bpf.c,$(wildcard lib/*/*.c lib/*/*/*.c sdt/*.c))
CMD_SOURCES := $(wildcard cmd/*.c cmd/*/*.c)
UNIT_SOURCES := $(wildcard tests/unit/*.c)
BPF_SOURCES := $(wildcard lib/*/*.bpf.c lib/*/*/*.bpf.c)
BPF_OBJECTS := $(patsubst %.c,$(BUILD)/bpf/%.o,$(notdir $(BPF_SOURCES)))
vpath %.bpf.c $(sort $(dir $(BPF_SOURCES)))
objects = $(patsubst %.c,$(BUILD)/%.o,$(1))
OBJECTS := $(call objects,$(LIB_SOURCES) $(CMD_SOURCES) $(UNIT_SOURCES))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
PAGES := $(wildcard Documentation/prof*.adoc)

-include $(wildcard lib/*/*.mk lib/*/*/*.mk cmd/*/*.mk tests/*/*.mk)

LIBRARY_FLAGS := $(shell pkg-config --cflags $(LIBRARIES) 2>/dev/null)
# Capstone and libpfm4 are not linked, but loaded on demand. Zydis has no pkg-config file.
# libgcc_s goes first, or libunwind would take over the handling of exceptions and thread exits.
LIBS := $(shell pkg-config --libs $(filter-out capstone,$(LIBRARIES)) 2>/dev/null) \
	-lZydis -liberty -lm -pthread \
	-Wl,--push-state,--no-as-needed -lgcc_s -Wl,--pop-state -lunwind-generic

.PHONY: all check-libraries doc demo test test-programs bench lint format clean
.SECONDARY:
.DEFAULT_GOAL := all

all: $(PROGRAM)

$(PROGRAM): $(call objects,$(CMD_SOURCES)) $(BUILD)/libprof.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/libprof.a: $(call objects,$(LIB_SOURCES)) $(BPF_OBJECTS:.bpf.o=.image.o)
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/%.o: %.c Makefile | check-libraries
	@mkdir -p $(@D)
	@echo '  CC      $<'
	@$(CC) $(COMPILE_FLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# The BPF programs are built into prof, so that its users need no compiler.
BPF_CC ?= clang
BPF_ARCH ?= $(if $(findstring aarch64,$(shell $(CC) -dumpmachine)),arm64,x86)
BPF_FLAGS = -target bpf -mcpu=v3 -O2 -g -D__TARGET_ARCH_$(BPF_ARCH) -I. \
	-idirafter /usr/include/$(shell cc -dumpmachine) -Wall -Wextra $(filter -Werror,$(CFLAGS))

# Without clang the BPF objects are empty, and dated 1970 so that they are rebuilt once it is there.
$(BUILD)/bpf/%.bpf.o: %.bpf.c Makefile | check-libraries
	@mkdir -p $(@D)
ifneq ($(shell command -v $(firstword $(BPF_CC))),)
	@echo '  BPF     $<'
	@$(BPF_CC) $(BPF_FLAGS) -MMD -MP -c -o $@ $<
else
	@echo 'There is no $(BPF_CC), so prof is built without its BPF program for $*.' >&2
	@: >$@ && touch -d @1 $@
endif

$(BUILD)/bpf/%.image.o: $(BUILD)/bpf/%.bpf.o lib/bpf/image.h
	@echo 'EMBED_BPF_IMAGE($*, "$<");' | \
		$(CC) $(COMPILE_FLAGS) $(CFLAGS) -include lib/bpf/image.h -x c -c -o $@ -

check-libraries:
	@pkg-config --exists $(LIBRARIES) libunwind-generic && \
		$(CC) $(CPPFLAGS) -E -include Zydis/Defines.h -include perfmon/pfmlib.h \
		-x c /dev/null >/dev/null 2>&1 || { \
		echo "Libraries are missing. On Debian, run: tests/install-packages build" >&2; exit 1; }

$(BUILD)/tests/unit/%_test: $(BUILD)/tests/unit/%_test.o \
		$(call objects,$(filter-out %_test.c,$(UNIT_SOURCES))) $(BUILD)/libprof.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

doc: $(PAGES) $(wildcard Documentation/include/*.adoc)
	asciidoctor --failure-level WARN -b manpage -D $(BUILD)/man $(PAGES)

test-programs: $(PROGRAM) $(UNIT_TESTS)

# demo, test and bench install missing packages first, so they build in a second run of make.
demo:
	@tests/install-packages build demo
	@$(MAKE) all
	@Documentation/examples/demo

test:
	@tests/install-packages build demo test
	@$(MAKE) test-programs doc
	@PROF="$(abspath $(PROGRAM))" tests/run $(UNIT_TESTS)

bench:
	@tests/install-packages build demo test bench
	@$(MAKE) all
	@/usr/bin/python3 -B tests/bench/main.py $(BENCH)

lint:
	@FILES="$(FILES)" .ci/lint $(COMPILE_FLAGS)

format:
	git ls-files -co --exclude-standard '*.c' '*.h' '*.cc' ':!tests/workloads/templates.cc' | xargs clang-format -i

clean:
	rm -rf $(BUILD) $(PROGRAM)

-include $(OBJECTS:.o=.d) $(BPF_OBJECTS:.o=.d)
