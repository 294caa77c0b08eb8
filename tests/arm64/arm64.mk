LIBS += $(shell pkg-config --libs capstone liblzma 2>/dev/null)
