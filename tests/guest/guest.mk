# tests/run takes the guest as one more program that prints TAP. It is long, so it goes first.
UNIT_TESTS := tests/guest/run $(UNIT_TESTS)
