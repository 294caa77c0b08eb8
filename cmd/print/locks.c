#include "cmd/print/locks.h"

#include "cmd/print/print.h"
#include "lib/base/text.h"
#include "lib/symbol/short_name.h"
#include "lib/symbol/system_code.h"

#include <inttypes.h>

enum {
	DEFAULT_LOCKS = 10,
	DEFAULT_LINES = 5,
	FUNCTIONS_IN_LINE = 5,
	WIDEST_NAME = 48,
	WIDEST_LINE = 200,
};

/* Lines with a smaller share of their lock's wait are hidden, unless there is a --percent-limit. */
#define DEFAULT_PERCENT 0.5

static const char *const role_names[LOCK_ROLES] = { "waiters", "holders", "meanwhile" };

const char *lock_role_title(enum lock_role role)
{
	static const char *const titles[LOCK_ROLES] = {
		[LOCK_WAITERS] = "Waiters",
		[LOCK_HOLDERS] = "Holders, where they let go, by the waiting that they caused",
		[LOCK_ACTIVITY] = "What the holders did meanwhile",
	};

	return titles[role];
}

void lock_stack_describe(struct buffer *out, const struct lock_table *t, enum lock_role role,
			 const struct lock_stack *stack, size_t max_functions)
{
	const struct tables *tables = t->symbolizer->tables;
	SCOPED(drop_vec) id_vec locations = { 0 };

	if (role == LOCK_ACTIVITY)
		buffer_printf(out, "[%s] ",
			      stack->wait ? tables_text(tables, stack->wait) : "on CPU");
	symbolizer_stack(t->symbolizer, stack->stack, &locations);
	for (size_t i = 0, shown = 0; i < locations.count && shown < max_functions; i++) {
		const struct location *location =
			&t->symbolizer->locations.items[locations.items[i]];
		const char *name = tables_text(tables, location->function);

		if (!i || max_functions == SIZE_MAX ||
		    (!function_is_of_system(name, tables_text(tables, location->file)) &&
		     !module_is_of_system(tables_text(tables, location->dso)))) {
			buffer_add_text(out, shown++ ? " <- " : "");
			if (max_functions == SIZE_MAX || strlen(name) <= WIDEST_NAME)
				buffer_add_text(out, name);
			else
				short_name(out, name, WIDEST_NAME);
		}
	}
}

static bool reaches_limit(const struct view_settings *view, uint64_t ns, uint64_t whole_ns)
{
	return percent_of(ns, whole_ns) >= view->limit;
}

struct text_printer {
	FILE *out;
	const struct lock_table *table;
	const struct view_settings *view;
	size_t width;
	struct buffer line;
};

/* Prints the line that has been put together, and empties it. */
static void end_line(struct text_printer *p, const char *prefix)
{
	SCOPED(buffer_release) struct buffer safe = { 0 }, fitted = { 0 };

	buffer_add_text(&safe, prefix);
	text_escape(&safe, buffer_bytes(&p->line));
	text_fit(&fitted, buffer_text(&safe), p->view->full_names ? SIZE_MAX : p->width ?: WIDEST_LINE);
	fprintf(p->out, "%s\n", buffer_text(&fitted));
	p->line.size = 0;
}

static void end_line_with_share(struct text_printer *p, const struct contended_lock *lock,
				uint64_t ns)
{
	char prefix[80];

	snprintf(prefix, sizeof(prefix), "  %7.2f%% %9s  ", percent_of(ns, lock->wait_ns),
		 format_duration(ns).text);
	end_line(p, prefix);
}

static bool is_line_shown(const struct text_printer *p, const struct contended_lock *lock,
			  size_t position, uint64_t ns)
{
	if (p->view->has_limit)
		return reaches_limit(p->view, ns, lock->wait_ns);
	return position < DEFAULT_LINES && percent_of(ns, lock->wait_ns) >= DEFAULT_PERCENT;
}

static void print_role(struct text_printer *p, const struct contended_lock *lock,
		       enum lock_role role)
{
	bool has_unknown = role == LOCK_HOLDERS && lock->unknown_ns;

	if (lock->stacks[role].count || has_unknown)
		fprintf(p->out, "  %s\n", lock_role_title(role));
	vec_for(stack, &lock->stacks[role]) {
		size_t position = stack - lock->stacks[role].items;

		if (position && !is_line_shown(p, lock, position, stack->ns))
			break;
		lock_stack_describe(&p->line, p->table, role, stack,
				    p->view->full_names ? SIZE_MAX : FUNCTIONS_IN_LINE);
		end_line_with_share(p, lock, stack->ns);
	}
	if (has_unknown && is_line_shown(p, lock, 0, lock->unknown_ns)) {
		buffer_add_text(&p->line, UNKNOWN_HOLDER);
		end_line_with_share(p, lock, lock->unknown_ns);
	}
}

static void print_lock(struct text_printer *p, const struct contended_lock *lock)
{
	lock_table_add_title(&p->line, p->table, lock);
	fputc('\n', p->out);
	end_line(p, "");
	fprintf(p->out, "  %s in %s wait%s (%s of all), of which %s in the run queue\n",
		format_duration(lock->wait_ns).text, format_count(lock->waits).text,
		plural(lock->waits), format_share(lock->wait_ns, p->table->wait_ns).text,
		format_duration(lock->run_queue_ns).text);
	print_role(p, lock, LOCK_HOLDERS);
	print_role(p, lock, LOCK_ACTIVITY);
	print_role(p, lock, LOCK_WAITERS);
	vec_for(pair, &lock->pairs) {
		if (!is_line_shown(p, lock, pair - lock->pairs.items, pair->ns))
			break;
		fputs(pair == lock->pairs.items ? "  Who waited for whom\n" : "", p->out);
		lock_pair_describe(&p->line, p->table->symbolizer->tables, pair);
		end_line_with_share(p, lock, pair->ns);
	}
}

void print_locks_text(FILE *out, const struct lock_table *t, const struct view_settings *view,
		      size_t width)
{
	struct text_printer p = { .out = out, .table = t, .view = view, .width = width };
	size_t shown = 0;

	if (!t->locks.count) {
		fputs("# No thread blocked on a mutex or read-write lock. 'prof report -s label:wait,sym' shows other\n# waits, as for file locks, semaphores and a database's own locks. Spinning shows as CPU time.\n",
		      out);
		return;
	}
	fprintf(out, "# %s of waiting for %s lock%s\n", format_duration(t->wait_ns).text,
		format_count(t->locks.count).text, plural(t->locks.count));
	for (; shown < t->locks.count &&
	       (view->has_limit ? reaches_limit(view, t->locks.items[shown].wait_ns, t->wait_ns)
				: shown < DEFAULT_LOCKS);
	     shown++)
		print_lock(&p, &t->locks.items[shown]);
	if (shown < t->locks.count)
		fprintf(out, "\n# %s more lock%s; --percent-limit 0 shows all.\n",
			format_count(t->locks.count - shown).text, plural(t->locks.count - shown));
	buffer_release(&p.line);
}

static void print_csv_line(FILE *out, const struct lock_table *t, const struct contended_lock *lock,
			   enum lock_role role, uint64_t ns, struct bytes stack)
{
	print_csv_text(out, tables_string(t->symbolizer->tables, lock->name));
	fprintf(out, ",0x%" PRIx64 ",%u,%" PRIu64 ",%" PRIu64 ",%s,%" PRIu64 ",", lock->address,
		lock->pid, lock->waits, lock->wait_ns, role_names[role], ns);
	print_csv_text(out, stack);
	fputc('\n', out);
}

void print_locks_csv(FILE *out, const struct lock_table *t, const struct view_settings *view)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	fputs("lock,address,pid,waits,lock_wait_ns,role,wait_ns,stack\n", out);
	vec_for(lock, &t->locks) {
		if (!reaches_limit(view, lock->wait_ns, t->wait_ns))
			break;
		for (enum lock_role role = 0; role < LOCK_ROLES; role++) {
			vec_for(stack, &lock->stacks[role]) {
				text.size = 0;
				lock_stack_describe(&text, t, role, stack, SIZE_MAX);
				print_csv_line(out, t, lock, role, stack->ns, buffer_bytes(&text));
			}
		}
		if (lock->unknown_ns)
			print_csv_line(out, t, lock, LOCK_HOLDERS, lock->unknown_ns,
				       bytes_of(UNKNOWN_HOLDER));
	}
}

static void json_role(struct sample_printer *p, const struct contended_lock *lock,
		      enum lock_role role)
{
	struct json *json = &p->json;

	json_open(json_key(json, role_names[role]), '[');
	vec_for(stack, &lock->stacks[role]) {
		json_open(json, '{');
		json_stack_members(p, stack->stack, stack->stack_end);
		json_uint(json_key(json, "wait_ns"), stack->ns);
		if (role == LOCK_ACTIVITY)
			json_string(json_key(json, "wait"),
				    stack->wait ? tables_text(&p->profile->tables, stack->wait)
						: NULL);
		json_close(json, '}');
	}
	json_close(json, ']');
}

void json_locks(struct sample_printer *p, const struct lock_table *t,
		const struct view_settings *view)
{
	const struct tables *tables = &p->profile->tables;
	struct json *json = &p->json;

	json_open(json, '[');
	vec_for(lock, &t->locks) {
		if (!reaches_limit(view, lock->wait_ns, t->wait_ns))
			break;
		json_open(json, '{');
		json_bytes(json_key(json, "name"), tables_string(tables, lock->name));
		json_hex(json_key(json, "address"), lock->address);
		json_uint(json_key(json, "pid"), lock->pid);
		json_uint(json_key(json, "waits"), lock->waits);
		json_uint(json_key(json, "wait_ns"), lock->wait_ns);
		json_uint(json_key(json, "run_queue_ns"), lock->run_queue_ns);
		json_uint(json_key(json, "unknown_holder_ns"), lock->unknown_ns);
		for (enum lock_role role = 0; role < LOCK_ROLES; role++)
			json_role(p, lock, role);
		json_open(json_key(json, "pairs"), '[');
		vec_for(pair, &lock->pairs) {
			json_open(json, '{');
			json_bytes(json_key(json, "key"), tables_string(tables, pair->waiter.key));
			json_value(json_key(json, "waiter"), tables, &pair->waiter);
			json_value(json_key(json, "holder"), tables, &pair->holder);
			json_uint(json_key(json, "wait_ns"), pair->ns);
			json_close(json, '}');
		}
		json_close(json, ']');
		json_close(json, '}');
	}
	json_close(json, ']');
}
