# One clang build, under ASan and UBSan and with the fuzzers' coverage, serves all of these.
#   make fuzz [FUZZ='events jit'] [FUZZ_SECONDS=600]   each target for that long
#   make test-sanitize                                 the suite but for the guest, and TSan
#   make test-sanitize-quick                           the unit tests, and a seeded run of each target
FUZZ ?= $(basename $(notdir $(filter-out %/fuzz.c,$(wildcard tests/fuzz/*.c))))
FUZZ_SECONDS ?= 600
FUZZERS = $(FUZZ:%=$(1)/tests/fuzz/%_fuzzer)
SANITIZER_CC ?= clang
SANITIZER_FLAGS := -O1 -gline-tables-only -Werror -fno-omit-frame-pointer
ASAN := $(BUILD)/asan
TSAN := $(BUILD)/tsan
make_in = $(MAKE) BUILD=$(1) PROGRAM=$(1)/prof CC='$(SANITIZER_CC)' LDFLAGS=-fuse-ld=lld \
	CFLAGS='$(SANITIZER_FLAGS) $(2)'
comma := ,
make_asan = $(call make_in,$(ASAN),-fsanitize=address$(comma)undefined$(comma)fuzzer-no-link -fno-sanitize-recover=all)

.PHONY: asan-programs fuzz test-sanitize test-sanitize-quick

$(BUILD)/tests/fuzz/%_fuzzer: $(BUILD)/tests/fuzz/%.o $(BUILD)/tests/fuzz/fuzz.o \
		$(call objects,$(filter-out cmd/main.c,$(CMD_SOURCES))) $(BUILD)/libprof.a
	@$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBS)

asan-programs:
	@tests/install-packages build test
	@+$(make_asan) test-programs $(call FUZZERS,$(ASAN))

fuzz: asan-programs
	@tests/fuzz/run $(ASAN) $(FUZZ_SECONDS) $(FUZZ)

test-sanitize-quick: asan-programs
	@tests/fuzz/run $(ASAN) seeded $(FUZZ)
	@tests/sanitize $(ASAN) unit

test-sanitize: test-sanitize-quick
	@+$(call make_in,$(TSAN),-fsanitize=thread) test-programs
	@tests/sanitize $(ASAN) commands
	@tests/sanitize $(TSAN) threads

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
