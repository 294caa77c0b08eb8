#include "lib/analysis/offcpu/reason.h"

#include "lib/arch/syscalls.h"
#include "lib/base/text.h"
#include "lib/symbol/field_text.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <sys/stat.h>

enum {
	FRAMES_SEARCHED = 20,
	MAX_LOCK_NAMES = 4096,
	MAX_FUTEXES = 1 << 16,
	/* The futex word of a held three-state mutex that has waiters, as in glibc and Rust. */
	CONTENDED = 2,
};

/* If the frames match several rules, the earliest rule wins. Names are as in the symbol table. */
static const struct frame_rule {
	const char *function, *module; /* shell patterns; a NULL module matches any */
	enum wait_kind kind;
	uint8_t offset;	   /* of the futex or semaphore in its lock */
	uint8_t alignment; /* of the lock, if it has futexes at several offsets */
	enum {
		RULE_PLAIN,
		RULE_GIL,
		RULE_TIMED_WAIT, /* which only the GIL uses, in CPython */
	} special;
} rules[] = {
	{ "take_gil*", .kind = WAIT_LOCK, .special = RULE_GIL },
	/* Python builds these from a lock for each waiter. */
	{ "*wait*", "*/threading.py", .kind = WAIT_CONDITION },
	{ "*join", "*/threading.py", .kind = WAIT_CONDITION },
	{ "*_worker", "*/concurrent/futures/thread.py", .kind = WAIT_CONDITION },
	{ "_queue_SimpleQueue_get*", .kind = WAIT_CONDITION },
	{ "PyThread_acquire_lock*", .kind = WAIT_LOCK },
	{ "*pthread_rwlock_*lock*", "*/libc.so.6", WAIT_LOCK, .offset = 8, .alignment = 8 },
	{ "*pthread_rwlock_*lock*", .kind = WAIT_LOCK },
	{ "*pthread_mutex_*lock*", .kind = WAIT_LOCK },
	{ "*lll_lock_wait*", .kind = WAIT_LOCK },
	{ "*6RwLock*15write_contended*", .kind = WAIT_LOCK, .offset = 4 },
	{ "*6RwLock*14read_contended*", .kind = WAIT_LOCK },
	{ "*5Mutex*14lock_contended*", .kind = WAIT_LOCK },
	{ "*pthread_cond_timedwait*", .kind = WAIT_CONDITION, .special = RULE_TIMED_WAIT },
	{ "*pthread_cond_*wait*", .kind = WAIT_CONDITION },
	{ "*pthread_*join*", .kind = WAIT_CONDITION },
	{ "*pthread_barrier_wait*", .kind = WAIT_CONDITION },
	{ "*sem_*wait*", .kind = WAIT_CONDITION },
	{ "*7Condvar*", .kind = WAIT_CONDITION },
	{ "*6thread*4park*", .kind = WAIT_CONDITION },
	{ "runtime.lock2", .kind = WAIT_LOCK },
	{ "runtime.note*sleep*", .kind = WAIT_CONDITION },
	{ "*sync.(\\*Mutex).lockSlow", .kind = WAIT_LOCK, .offset = 4 },
	{ "sync.(\\*RWMutex).Lock", .kind = WAIT_LOCK, .offset = 8 },
	/* RLock is inlined into its caller. */
	{ "sync.runtime_Semacquire*Mutex*", .kind = WAIT_LOCK, .offset = 12 },
	{ "time.Sleep", .kind = WAIT_SLEEP },
	{ "*poll.(\\*FD).Accept", .kind = WAIT_POLL },
	{ "os.(\\*File).*", .kind = WAIT_PIPE },
	{ "runtime.netpollblock", .kind = WAIT_NETWORK },
};

/* What a system call waits for, if that is not an enum wait_kind by itself. */
enum call_class {
	CALL_FUTEX = WAIT_OTHER + 1,
	CALL_TRANSFER, /* it depends on the kind of file */
	CALL_ACCEPT,
};

static const struct {
	uint8_t call_class;
	const char *names;
} calls[] = {
	{ CALL_FUTEX, " futex " },
	{ CALL_TRANSFER,
	  " read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 sendfile splice tee vmsplice close " },
	{ CALL_ACCEPT, " accept accept4 " },
	{ WAIT_NETWORK, " connect recvfrom recvmsg recvmmsg sendto sendmsg sendmmsg " },
	{ WAIT_POLL, POLL_SYSCALLS },
	{ WAIT_SLEEP, " nanosleep clock_nanosleep pause rt_sigsuspend rt_sigtimedwait " },
	{ WAIT_CONDITION, " semop semtimedop msgrcv mq_timedreceive futex_waitv " },
	{ WAIT_LOCK, " flock fcntl " },
	{ WAIT_CHILD, " wait4 waitid vfork clone clone3 " },
	{ WAIT_DISK,
	  " fsync fdatasync sync syncfs sync_file_range msync fallocate ftruncate truncate copy_file_range io_getevents io_submit getdents64 open openat openat2 stat lstat statx newfstatat rename renameat renameat2 unlink unlinkat mkdir mkdirat rmdir readahead " },
};

static void forget_lock_names(struct wait_reasons *r)
{
	map_for(slot, &r->lock_names)
		free(slot->pointer);
	map_release(&r->lock_names);
}

void wait_reasons_release(struct wait_reasons *r)
{
	vec_release(&r->rule_by_function);
	vec_release(&r->call_classes);
	vec_release(&r->arguments);
	map_release(&r->futexes);
	forget_lock_names(r);
}

/* ARRAY_SIZE(rules) if none matches. */
static size_t rule_of_function(struct wait_reasons *r, uint32_t id)
{
	uint8_t *known = vec_at(&r->rule_by_function, id);

	if (*known)
		return *known - 1;

	const struct function *function = tables_function(r->tables, id);
	const char *name = tables_text(r->tables, function->name),
		   *module =
			   tables_text(r->tables, tables_module(r->tables, function->module)->path);
	size_t i = 0;

	while (i < ARRAY_SIZE(rules) && (fnmatch(rules[i].function, name, 0) ||
					 (rules[i].module && fnmatch(rules[i].module, module, 0))))
		i++;
	*known = i + 1;
	return i;
}

static const char *module_name(const struct tables *tables, uint32_t stack)
{
	uint32_t frame = tables_stack(tables, stack)->frame;

	return path_base(tables_text(tables, tables_frame_module(tables, frame)->path));
}

/* Returns the rule that applies to a stack, or NULL. `*at` is the part of the stack that matched.
 */
static const struct frame_rule *find_rule(struct wait_reasons *r, uint32_t stack, uint32_t *at)
{
	const struct tables *tables = r->tables;
	size_t best = ARRAY_SIZE(rules);

	if (r->generation != tables->generation)
		vec_release(&r->rule_by_function);
	r->generation = tables->generation;
	for (int left = FRAMES_SEARCHED; stack && left;
	     stack = tables_stack(tables, stack)->caller) {
		uint32_t frame = tables_stack(tables, stack)->frame;

		if (tables_frame_module(tables, frame)->kind == MODULE_KERNEL)
			continue;
		left--;

		size_t rule = rule_of_function(r, tables_frame(tables, frame)->function);

		/* Debian's python3 is stripped, so take_gil has no name there. */
		if (rule < ARRAY_SIZE(rules) && rules[rule].special == RULE_TIMED_WAIT) {
			const char *caller =
				module_name(tables, tables_stack(tables, stack)->caller);

			if (text_starts_with(caller, "python") ||
			    text_starts_with(caller, "libpython"))
				rule = 0;
		}
		if (rule < best)
			*at = stack;
		best = MIN(best, rule);
		/* The outer frames of an interpreter say nothing of this wait. */
		if (module_is_managed(tables_frame_module(tables, frame)))
			break;
	}
	return best < ARRAY_SIZE(rules) ? &rules[best] : NULL;
}

static struct wait_reason reason_of_rule(const struct frame_rule *rule, uint64_t address)
{
	if (rule->kind != WAIT_LOCK)
		return (struct wait_reason){ .kind = rule->kind,
					     .may_be_idle = rule->kind != WAIT_NETWORK &&
							    rule->kind != WAIT_PIPE };
	/* The GIL's condition variable has two futexes, side by side. */
	address -= address % (rule->special == RULE_GIL ? 8 : rule->alignment ?: 1);
	return (struct wait_reason){ .kind = WAIT_LOCK,
				     .lock = address ? address - rule->offset : 0,
				     .is_gil = rule->special == RULE_GIL };
}

static struct wait_reason reason_of_futex(struct wait_reasons *r,
					  const struct wait_message *message, uint32_t stack)
{
	static const struct frame_rule mutex = { .kind = WAIT_LOCK },
				       condition = { .kind = WAIT_CONDITION };
	uint32_t operation = message->arguments[1] & FUTEX_CMD_MASK, at = 0;
	bool is_contended = (uint32_t)message->arguments[2] == CONTENDED;
	const struct frame_rule *rule = find_rule(r, stack, &at);

	/* glibc's condition variables use FUTEX_WAIT only to take their mutex back. */
	if (operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2 ||
	    (operation == FUTEX_WAIT && is_contended && rule &&
	     (rule->special == RULE_GIL || !strcmp(module_name(r->tables, at), "libc.so.6"))))
		rule = &mutex;
	if (r->futexes.count > MAX_FUTEXES)
		map_release(&r->futexes);
	/* In a stripped C library, only the value tells. It holds until a wait has another. */
	if (stack && (rule || is_contended))
		map_put_pointer(&r->futexes, message->arguments[0], (void *)(rule ?: &mutex));
	else if (stack && map_get_pointer(&r->futexes, message->arguments[0]) == &mutex)
		map_remove(&r->futexes, message->arguments[0]);
	rule = rule ?: stack ? NULL : map_get_pointer(&r->futexes, message->arguments[0]);

	struct wait_reason reason = reason_of_rule(rule
							   ?: is_contended ? &mutex
									   : &condition,
						   message->arguments[0]);

	reason.is_shared = !(message->arguments[1] & FUTEX_PRIVATE_FLAG);
	return reason;
}

static uint8_t class_of_call(struct wait_reasons *r, uint32_t number)
{
	if (number >= MAX_SYSCALLS)
		return WAIT_OTHER;

	uint8_t *known = vec_at(&r->call_classes, number);

	if (*known)
		return *known;

	SCOPED(drop_memory) char *word = xasprintf(" %s ", host_syscall_name(number) ?: "");

	*known = WAIT_OTHER;
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (strstr(calls[i].names, word))
			*known = calls[i].call_class;
	return *known;
}

static enum wait_kind kind_of_transfer(const struct wait_message *message)
{
	if (S_ISFIFO(message->file_mode))
		return WAIT_PIPE;
	if (S_ISSOCK(message->file_mode))
		return WAIT_NETWORK;
	if (S_ISCHR(message->file_mode))
		return WAIT_OTHER;
	/* The rest that a signal can interrupt are eventfd, timerfd, inotify and the like. */
	return message->state & STATE_UNINTERRUPTIBLE ? WAIT_DISK : WAIT_POLL;
}

struct wait_reason wait_reason_of_thread(struct wait_reasons *r, const struct wait_message *message,
					 uint32_t stack)
{
	bool is_load =
		(message->state & (STATE_UNINTERRUPTIBLE | STATE_NO_LOAD)) == STATE_UNINTERRUPTIBLE;
	unsigned int kind;

	if (message->state & STATE_STOPPED)
		kind = WAIT_STOPPED;
	else if (message->system_call == KERNEL_THREAD)
		kind = is_load ? WAIT_OTHER : WAIT_SLEEP;
	else if (message->system_call == NO_SYSTEM_CALL)
		kind = WAIT_PAGE_FAULT;
	else
		kind = class_of_call(r, message->system_call);
	if (kind == CALL_FUTEX)
		return reason_of_futex(r, message, stack);
	if (kind == CALL_ACCEPT)
		return (struct wait_reason){ .kind = WAIT_NETWORK, .may_be_idle = true };
	if (kind == CALL_TRANSFER)
		kind = kind_of_transfer(message);
	return (struct wait_reason){ .kind = kind,
				     .may_be_idle = kind == WAIT_POLL || kind == WAIT_SLEEP ||
						    kind == WAIT_CONDITION || kind == WAIT_CHILD };
}

struct wait_reason wait_reason_of_goroutine(struct wait_reasons *r, uint64_t semaphore,
					    uint32_t stack)
{
	uint32_t at;
	const struct frame_rule *rule = find_rule(r, stack, &at);

	return reason_of_rule(rule ?: &(struct frame_rule){ .kind = WAIT_CONDITION }, semaphore);
}

static const char *lock_name(struct wait_reasons *r, const struct address_space *space,
			     uint64_t address)
{
	uint64_t key = hash_u64(space->serial) ^ address;
	char *name = map_get_pointer(&r->lock_names, key);

	if (name)
		return name;

	SCOPED(string_vec_release) string_vec texts = { 0 };
	struct field field = { .kind = VALUE_HEX, .bits = address };

	if (r->lock_names.count >= MAX_LOCK_NAMES)
		forget_lock_names(r);
	field_make_readable(&field, FORM_SYMBOL, space, &texts);
	name = texts.count ? xstrdup(texts.items[0]) : xasprintf("0x%" PRIx64, address);
	map_put_pointer(&r->lock_names, key, name);
	return name;
}

void wait_reason_describe(struct wait_reasons *r, const struct wait_reason *reason,
			  bool is_runnable, struct field link, struct pending_sample *p)
{
	const char *kind = wait_kind_name(is_runnable ? WAIT_RUN_QUEUE : reason->kind);

	r->arguments.count = 0;
	if (kind)
		vec_push(&p->own_labels, text_field(WAIT_LABEL, kind));
	if (reason->may_be_idle && !is_runnable && !p->is_in_span)
		vec_push(&p->own_labels, text_field(IDLE_LABEL, "yes"));
	if (reason->lock) {
		vec_push(&p->own_labels,
			 text_field(LOCK_LABEL, reason->is_gil
							? "GIL"
							: lock_name(r, p->thread->process->space,
								    reason->lock)));
		vec_push(&r->arguments,
			 (struct field){ .key = bytes_of(reason->is_shared
								 ? SHARED_LOCK_ADDRESS_ARGUMENT
								 : LOCK_ADDRESS_ARGUMENT),
					 .kind = VALUE_HEX,
					 .bits = reason->lock });
	}
	if (link.key.size)
		vec_push(&r->arguments, link);
	p->arguments = &r->arguments;
}
