# The list of system calls that lib/arch/syscalls.c names, from the C library's SYS_ macros.
SYSCALL_LIST := $(BUILD)/lib/arch/syscalls.inc

$(SYSCALL_LIST): lib/arch/syscalls.mk
	@mkdir -p $(@D)
	@$(CC) $(CPPFLAGS) -dM -E -include sys/syscall.h -x c /dev/null | \
		sed -n 's/^#define SYS_\([a-z0-9_]*\) .*/SYSCALL(\1)/p' | sort >$@.new && mv $@.new $@

$(BUILD)/lib/arch/syscalls.o lint: $(SYSCALL_LIST)
$(BUILD)/lib/arch/syscalls.o lint: CPPFLAGS += -DSYSCALL_LIST='"$(SYSCALL_LIST)"'
