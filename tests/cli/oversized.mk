# The program that writes small recordings which stand for a great deal.
test-programs: $(BUILD)/tests/cli/oversized

$(BUILD)/tests/cli/oversized: $(call objects,tests/cli/oversized.c tests/unit/synthetic.c) $(BUILD)/libprof.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(BUILD)/tests/cli/oversized.d
