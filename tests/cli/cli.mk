# The programs that the command tests need. Most write recordings with known contents.
CLI_PROGRAMS := $(addprefix $(BUILD)/tests/cli/,boundaries compose oversized varied weighted)

test-programs: $(CLI_PROGRAMS)
test: export PROF_BUILD = $(abspath $(BUILD))

$(CLI_PROGRAMS): %: %.o $(call objects,tests/unit/synthetic.c) $(BUILD)/libprof.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(CLI_PROGRAMS:=.d)
