# The program that writes, or sends, a recording with all that an export must cope with.
test-programs: $(BUILD)/tests/cli/varied

$(BUILD)/tests/cli/varied: $(call objects,tests/cli/export/varied.c tests/unit/synthetic.c) $(BUILD)/libprof.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(BUILD)/tests/cli/export/varied.d
