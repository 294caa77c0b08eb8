# The program that writes a recording with known figures.
test-programs: $(BUILD)/tests/cli/weighted

$(BUILD)/tests/cli/weighted: $(call objects,tests/cli/weighted.c tests/unit/synthetic.c) $(BUILD)/libprof.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(BUILD)/tests/cli/weighted.d
