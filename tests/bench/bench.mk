RING_REPLAY := $(BUILD)/tests/bench/ring_replay

test-programs: $(RING_REPLAY)

$(RING_REPLAY): %: %.o $(BUILD)/libprof.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(RING_REPLAY).d
