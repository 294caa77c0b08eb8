# The program that turns text into a recording.
test-programs: $(BUILD)/tests/cli/compose

$(BUILD)/tests/cli/compose: $(call objects,tests/cli/compose.c tests/unit/synthetic.c) $(BUILD)/libprof.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(BUILD)/tests/cli/compose.d
