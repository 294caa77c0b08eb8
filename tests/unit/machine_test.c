/* Random histories of processes, beside a model that keeps an entry for every page. */
#include "lib/process/machine.h"
#include "tests/unit/check.h"

enum {
	PAGE = 4096,
	PAGES = 24,
	PROCESSES = 6,
	THREAD_OFFSET = 100, /* each process may have a second thread, with this much added */
};

static const char *const files[] = { "/no/such/a", "/no/such/b", "/no/such/c" };

struct model_process {
	bool alive, has_thread;
	char comm[16];
	struct {
		const char *path;
		uint64_t file_offset;
	} pages[PAGES];
};

struct world {
	struct object_store objects;
	struct machine machine;
	struct model_process model[PROCESSES + 1]; /* the last is outside the random histories */
	uint64_t seed;
};

static void world_release(struct world *w)
{
	machine_release(&w->machine);
	object_store_release(&w->objects);
}

/* Far above any real process id, as the store looks for files under /proc. */
static uint32_t pid_of(uint32_t index)
{
	return (1 << 30) + index;
}

static void apply(struct world *w, uint32_t index, bool in_thread, struct record record)
{
	record.pid = pid_of(index);
	record.tid = record.pid + (in_thread ? THREAD_OFFSET : 0);
	machine_apply(&w->machine, &record);
}

static void map_pages(struct world *w, uint32_t index)
{
	uint64_t first = random_below(&w->seed, PAGES), offset = random_below(&w->seed, 4) * PAGE;
	uint64_t count = 1 + random_below(&w->seed, PAGES - first);
	const char *path = files[random_below(&w->seed, ARRAY_SIZE(files))];

	apply(w, index, w->model[index].has_thread,
	      (struct record){ .kind = RECORD_MMAP,
			       .mmap = { .start = first * PAGE,
					 .size = count * PAGE,
					 .file_offset = offset,
					 .inode = 1,
					 .executable = true,
					 .path = bytes_of(path) } });
	for (uint64_t i = 0; i < count; i++) {
		w->model[index].pages[first + i].path = path;
		w->model[index].pages[first + i].file_offset = offset + i * PAGE;
	}
}

static void end_thread(struct world *w, uint32_t index)
{
	if (w->model[index].has_thread)
		apply(w, index, true, (struct record){ .kind = RECORD_EXIT });
	w->model[index].has_thread = false;
}

static void exec_program(struct world *w, uint32_t index)
{
	struct model_process *p = &w->model[index];

	end_thread(w, index);
	*p = (struct model_process){ .alive = true };
	snprintf(p->comm, sizeof(p->comm), "program %u", (unsigned int)w->seed % 1000);
	apply(w, index, false,
	      (struct record){ .kind = RECORD_COMM,
			       .comm = { .name = bytes_of(p->comm), .exec = true } });
}

static void start_task(struct world *w, uint32_t index, uint32_t parent)
{
	apply(w, index, index == parent,
	      (struct record){
		      .kind = RECORD_FORK,
		      .task = { .parent_pid = pid_of(parent), .parent_tid = pid_of(parent) } });
	w->model[index] = w->model[parent];
	w->model[index].has_thread = index == parent;
}

/* Process 0 never ends, so there is always a parent. The other ids are reused over and over. */
static void take_step(struct world *w)
{
	uint32_t index = random_below(&w->seed, PROCESSES),
		 other = random_below(&w->seed, PROCESSES);
	uint64_t choice = random_below(&w->seed, 10);

	if (!w->model[index].alive) {
		start_task(w, index, w->model[other].alive ? other : 0);
	} else if (choice == 0) {
		exec_program(w, index);
	} else if (choice <= 2 && index) {
		end_thread(w, index);
		if (choice == 1) /* else the record of its exit was lost */
			apply(w, index, false, (struct record){ .kind = RECORD_EXIT });
		w->model[index].alive = false;
	} else if (choice == 3 && !w->model[index].has_thread) {
		start_task(w, index, index);
	} else if (choice == 4) {
		end_thread(w, index);
	} else {
		map_pages(w, index);
	}
}

static void check_thread(struct world *w, uint32_t index, uint32_t tid)
{
	const struct model_process *p = &w->model[index];
	const struct thread *thread = machine_thread(&w->machine, pid_of(index), tid);

	assert_string_equal(thread->comm, p->comm);
	for (uint64_t edge = 0; edge < 2 * (uint64_t)PAGES; edge++) {
		uint64_t page = edge / 2, within = edge % 2 * (PAGE - 1),
			 address = page * PAGE + within;
		const struct mapping *found = space_find(thread->process->space, address);

		assert_string_equal(found ? found->object->identity.path : "",
				    p->pages[page].path ?: "");
		if (found)
			assert_int_equal(address - found->bias,
					 p->pages[page].file_offset + within);
	}
}

TEST(address_spaces_follow_fork_exec_exit_overlap_and_pid_reuse)
{
	for (uint64_t seed = 1; seed <= 5; seed++) {
		SCOPED(world_release)
		struct world w = { .machine.objects = &w.objects, .seed = seed << 32 };

		exec_program(&w, 0);
		for (int step = 0; step < 4000; step++) {
			take_step(&w);
			for (uint32_t i = 0; i < PROCESSES; i++) {
				if (w.model[i].alive)
					check_thread(&w, i, pid_of(i));
				if (w.model[i].has_thread)
					check_thread(&w, i, pid_of(i) + THREAD_OFFSET);
			}
		}
	}
}

TEST(a_thread_stays_known_just_after_its_exit_but_not_for_ever)
{
	SCOPED(world_release) struct world w = { .machine.objects = &w.objects };

	exec_program(&w, 0);
	map_pages(&w, 0);
	w.model[PROCESSES] = w.model[0];
	for (uint32_t i = PROCESSES; i < 10 * MACHINE_REMEMBERED_EXITS; i++) {
		apply(&w, i, false,
		      (struct record){
			      .kind = RECORD_FORK,
			      .task = { .parent_pid = pid_of(0), .parent_tid = pid_of(0) } });
		apply(&w, i, false, (struct record){ .kind = RECORD_EXIT });
		if (i == PROCESSES + 1)
			check_thread(&w, PROCESSES, pid_of(PROCESSES));
	}
	assert_in_range(w.machine.processes.count, 1, MACHINE_REMEMBERED_EXITS + 1);
}

static void map_one_page(struct world *w, uint32_t index, uint64_t page)
{
	apply(w, index, false,
	      (struct record){ .kind = RECORD_MMAP,
			       .mmap = { .start = 2 * page * PAGE,
					 .size = PAGE,
					 .executable = true,
					 .path = bytes_of("//anon") } });
}

TEST(a_few_thousand_forks_and_mappings_cannot_claim_gigabytes)
{
	enum {
		MANY = 4000
	};
	SCOPED(world_release) struct world w = { .machine.objects = &w.objects };
	SCOPED(drop_error) struct error *err = NULL;
	uint32_t child = 0;

	for (uint64_t page = 1; page <= MANY; page++)
		map_one_page(&w, 0, page);
	while (!(err = machine_check_size(&w.machine)) && ++child < MANY) {
		apply(&w, child, false,
		      (struct record){
			      .kind = RECORD_FORK,
			      .task = { .parent_pid = pid_of(0), .parent_tid = pid_of(0) } });
		map_one_page(&w, child, MANY + 1);
	}
	assert_fails(MOVE(err), "more mappings than the limit");
	assert_in_range(child, 2000, 2200);
	for (; child; child--)
		apply(&w, child, false,
		      (struct record){ .kind = RECORD_COMM, .comm = { bytes_of("next"), true } });
	assert_int_equal(w.machine.mappings, MANY);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(address_spaces_follow_fork_exec_exit_overlap_and_pid_reuse),
		cmocka_unit_test(a_thread_stays_known_just_after_its_exit_but_not_for_ever),
		cmocka_unit_test(a_few_thousand_forks_and_mappings_cannot_claim_gigabytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
