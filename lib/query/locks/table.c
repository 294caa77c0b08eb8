#include "lib/query/locks/table.h"

#include "lib/base/text.h"

const enum profile_event_kind lock_role_events[LOCK_ROLES] = { PROFILE_OFF_CPU, PROFILE_LOCK_HOLDER,
							       PROFILE_LOCK_HELD };

struct builder {
	struct lock_table *table;
	const key_list *keys;
	struct map lock_positions; /* each is a position + 1 */
	struct interner identities;
	id_vec positions; /* in a list of some lock, by identity */
	id_vec words;
};

static void builder_release(struct builder *b)
{
	map_release(&b->lock_positions);
	interner_release(&b->identities);
	vec_release(&b->positions);
	vec_release(&b->words);
}

/* The position of the item with that identity, in a list that has `count` items so far. */
static size_t position_of(struct builder *b, struct bytes identity, size_t count)
{
	uint32_t *known = vec_at(&b->positions, interner_add(&b->identities, identity));

	*known = *known ?: count + 1;
	return *known - 1;
}

static void add_stack(struct builder *b, struct contended_lock *lock, enum lock_role role,
		      const struct sample_context *context, uint64_t ns)
{
	struct symbolizer *symbolizer = b->table->symbolizer;
	const struct value *wait =
		tables_find_value(symbolizer->tables, context->labels, HOLDER_PREFIX WAIT_LABEL);
	uint32_t kind = role == LOCK_ACTIVITY && wait && wait->kind == VALUE_TEXT ? wait->bits : 0;

	symbolizer_stack(symbolizer, context->stack, &b->words);
	vec_for(word, &b->words)
		*word = symbolizer->locations.items[*word].function;
	vec_push(&b->words, kind);
	vec_push(&b->words, lock - b->table->locks.items);
	vec_push(&b->words, role);

	struct lock_stack *entry = vec_at(
		&lock->stacks[role],
		position_of(b, (struct bytes){ b->words.items, b->words.count * sizeof(uint32_t) },
			    lock->stacks[role].count));

	entry->ns += ns;
	if (ns >= entry->heaviest_ns)
		*entry = (struct lock_stack){ entry->ns, ns, context->stack, kind,
					      context->stack_end };
}

static bool is_paired(const struct builder *b, const char *label)
{
	static const char *const own[] = { "comm", OFF_CPU_LABEL, WAIT_LABEL, LOCK_LABEL };

	vec_for(key, b->keys)
		if (key->kind == KEY_LABEL && !strcmp(key_label(key), label))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		if (!strcmp(own[i], label))
			return false;
	return !b->keys->count;
}

static void add_pair(struct builder *b, struct contended_lock *lock, struct value waiter,
		     struct value holder, uint64_t ns)
{
	/* Its last word sets it apart from the identity of a stack. */
	const struct {
		struct value waiter, holder;
		uint32_t lock, role;
	} identity = { waiter, holder, lock - b->table->locks.items, LOCK_ROLES };
	struct lock_pair *pair =
		vec_at(&lock->pairs, position_of(b, (struct bytes){ &identity, sizeof(identity) },
						 lock->pairs.count));

	*pair = (struct lock_pair){ pair->ns + ns, waiter, holder };
}

static void add_pairs(struct builder *b, struct contended_lock *lock,
		      const struct sample_context *context, uint64_t ns)
{
	struct tables *tables = b->table->symbolizer->tables;
	struct values labels = tables_set(tables, context->labels);

	for (const struct value *label = labels.items; label < labels.items + labels.count;
	     label++) {
		const char *key = tables_text(tables, label->key);
		bool is_holder = text_starts_with(key, HOLDER_PREFIX);
		const char *name = key + (is_holder ? strlen(HOLDER_PREFIX) : 0);

		if (is_holder && !strcmp(name, "comm") && key_list_has(b->keys, KEY_COMM))
			add_pair(b, lock,
				 (struct value){
					 .key = tables_add_text(tables, name),
					 .kind = VALUE_TEXT,
					 .bits = tables_thread(tables, context->thread)->comm },
				 *label, ns);
		if (!is_paired(b, name) || !strcmp(name, LOCK_ADDRESS_LABEL))
			continue;

		SCOPED(drop_memory) char *prefixed = xasprintf(HOLDER_PREFIX "%s", name);
		const struct value *other =
			tables_find_value(tables, context->labels, is_holder ? name : prefixed);

		if (is_holder)
			add_pair(b, lock,
				 other ? *other
				       : (struct value){ .key = tables_add_text(tables, name) },
				 *label, ns);
		else if (!other)
			add_pair(b, lock, *label, (struct value){ 0 }, ns);
	}
}

static void add_bucket(struct builder *b, enum lock_role role, const struct sample_context *context,
		       struct weight weight)
{
	struct lock_table *t = b->table;
	const struct tables *tables = t->symbolizer->tables;
	const struct value *name = tables_find_value(tables, context->labels, LOCK_LABEL),
			   *address =
				   tables_find_value(tables, context->labels, LOCK_ADDRESS_LABEL);
	const struct thread_name *thread = tables_thread(tables, context->thread);

	if (!name || !address || name->kind != VALUE_TEXT)
		return;

	uint64_t key = hash_u64(pair_key(thread->pid, thread->file)) ^ address->bits;

	if (!map_get(&b->lock_positions, key) && role == LOCK_WAITERS) {
		vec_push(&t->locks, (struct contended_lock){ .address = address->bits,
							     .name = name->bits,
							     .pid = thread->pid });
		map_put(&b->lock_positions, key, t->locks.count);
		t->has_several_processes |= thread->pid != t->locks.items[0].pid;
	}
	if (!map_get(&b->lock_positions, key))
		return;

	struct contended_lock *lock = vec_at(&t->locks, map_get(&b->lock_positions, key) - 1);

	add_stack(b, lock, role, context, weight.period);
	if (role == LOCK_HOLDERS) {
		lock->unknown_ns -= MIN(lock->unknown_ns, weight.period);
		add_pairs(b, lock, context, weight.period);
	}
	if (role != LOCK_WAITERS)
		return;
	t->wait_ns += weight.period;
	lock->wait_ns += weight.period;
	lock->unknown_ns += weight.period;
	lock->waits += weight.samples;
	if (value_is_text(tables, tables_find_value(tables, context->labels, WAIT_LABEL),
			  wait_kind_name(WAIT_RUN_QUEUE)))
		lock->run_queue_ns += weight.period;
}

static int compare_largest_first(const void *a, const void *b)
{
	return compare_leading_u64(b, a);
}

void lock_table_init(struct lock_table *t, struct symbolizer *symbolizer,
		     const struct slice slices[LOCK_ROLES], const key_list *keys)
{
	SCOPED(builder_release) struct builder b = { .table = t, .keys = keys };

	*t = (struct lock_table){ .symbolizer = symbolizer };
	for (enum lock_role role = 0; role < LOCK_ROLES; role++)
		vec_for(bucket, &slices[role].buckets)
			add_bucket(&b, role, aggregate_context(slices[role].aggregate, *bucket),
				   slices[role].aggregate->weights.items[*bucket]);
	vec_sort(&t->locks, compare_largest_first);
	vec_for(lock, &t->locks) {
		for (enum lock_role role = 0; role < LOCK_ROLES; role++)
			vec_sort(&lock->stacks[role], compare_largest_first);
		vec_sort(&lock->pairs, compare_largest_first);
	}
}

void lock_table_release(struct lock_table *t)
{
	vec_for(lock, &t->locks) {
		for (enum lock_role role = 0; role < LOCK_ROLES; role++)
			vec_release(&lock->stacks[role]);
		vec_release(&lock->pairs);
	}
	vec_release(&t->locks);
}

void lock_table_add_title(struct buffer *out, const struct lock_table *t,
			  const struct contended_lock *lock)
{
	const struct tables *tables = t->symbolizer->tables;

	buffer_add_text(out, tables_text(tables, lock->name));
	if (text_starts_with(tables_text(tables, lock->name), "0x")) {
		uint32_t leaf =
			symbolizer_leaf(t->symbolizer, lock->stacks[LOCK_WAITERS].items[0].stack);

		buffer_printf(out, ", taken in %s",
			      tables_text(tables, t->symbolizer->locations.items[leaf].function));
	}
	if (t->has_several_processes)
		buffer_printf(out, " (process %u)", lock->pid);
}

static void add_party(struct buffer *out, const struct tables *tables, uint32_t key,
		      const struct value *value)
{
	buffer_printf(out, value->kind == VALUE_NULL ? "no %s" : "%s=", tables_text(tables, key));
	value_format(out, tables, value);
}

void lock_pair_describe(struct buffer *out, const struct tables *tables,
			const struct lock_pair *pair)
{
	add_party(out, tables, pair->waiter.key, &pair->waiter);
	buffer_add_text(out, " waited for ");
	add_party(out, tables, pair->waiter.key, &pair->holder);
}
