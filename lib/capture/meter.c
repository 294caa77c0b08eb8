#include "lib/capture/meter.h"

#include "lib/base/io.h"
#include "lib/base/units.h"
#include "lib/bpf/attachments.h"

#include <time.h>

#define READ_EVERY_NS (100 * NS_PER_MS)

/*
 * A stack record that seems to have taken less than the first shared a clock reading with its hit.
 * One that seems to have taken more than the second was preempted.
 */
#define SHORTEST_STACK_NS 10
#define LONGEST_STACK_NS 100000

enum {
	/* However many descriptors there are, reading them takes at most 0.2% of the time. */
	PAUSE_FACTOR = 500,
	/* Fewer records than this cost less than calibrating would. */
	RECORDS_WORTH_CALIBRATING = 20,
};

void measurement_copy(struct measurement *to, const struct measurement *from)
{
	to->time_ns = from->time_ns;
	to->cpu_ns = from->cpu_ns;
	to->exits = from->exits;
	for (size_t i = 0; i < from->events.count; i++)
		*vec_at(&to->events, i) = from->events.items[i];
}

void meter_release(struct meter *m)
{
	vec_release(&m->traffic);
	vec_release(&m->last_stacks);
	vec_release(&m->attached_ns);
	vec_release(&m->pending.events);
	vec_release(&m->pending_hits);
	vec_release(&m->latest.events);
}

static bool samples_cpu(const struct meter *m, uint32_t cpu)
{
	return !m->target->cpus.count || id_vec_contains(&m->target->cpus, cpu);
}

static struct machine_times read_machine_times(const struct meter *m)
{
	enum {
		USER,
		NICE,
		SYSTEM,
		IDLE,
		IOWAIT,
		IRQ,
		SOFTIRQ,
		STEAL,
		COLUMNS
	};
	SCOPED(buffer_release) struct buffer text = { 0 };
	uint64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK), ticks[COLUMNS];
	struct machine_times times = { 0 };

	io_read_file("/proc/stat", &text);
	for (char *line = buffer_text(&text); (line = strstr(line, "\ncpu"));) {
		uint32_t cpu = strtoul(line + strlen("\ncpu"), &line, 10);

		for (int column = 0; column < COLUMNS; column++)
			ticks[column] = strtoull(line, &line, 10);
		if (!samples_cpu(m, cpu))
			continue;
		times.busy_ns += (ticks[USER] + ticks[NICE] + ticks[SYSTEM]) * tick_ns;
		times.stolen_ns += ticks[STEAL] * tick_ns;
	}
	return times;
}

/* Returns the time for which the target's threads have been on the sampled CPUs. */
static uint64_t read_counts(struct meter *m)
{
	struct descriptors *d = m->descriptors;
	uint64_t running_ns = 0;

	m->switches = 0;
	for (size_t i = 0; i < m->events->events.count; i++)
		vec_at(&m->pending.events, i)->count = 0;
	vec_for(descriptor, &d->all) {
		const struct channel *channel = &d->channels.items[descriptor->channel];

		if (descriptor->times_target) {
			struct descriptor_values values = descriptors_read(d, descriptor);

			running_ns += values.running_ns;
			m->switches += descriptor->task ? values.count : 0;
		} else if (channel->layout.role == ROLE_SAMPLE &&
			   channel->attr.type != PERF_TYPE_SOFTWARE) {
			m->pending.events.items[channel->layout.event].count +=
				descriptors_read(d, descriptor).count;
		}
	}
	vec_at(&m->pending_hits, m->events->events.count - 1);
	if (event_list_has_probes(m->events))
		probe_set_count_hits(m->probes, m->events, m->pending_hits.items);
	return running_ns;
}

void meter_start(struct meter *m)
{
	vec_at(&m->traffic, m->events->events.count - 1);
	m->first_running_ns = read_counts(m);
	m->charged_switches = m->switches;
	m->first_times = read_machine_times(m);
	m->next_read_ns = clock_now_ns() + READ_EVERY_NS;
	vec_at(&m->latest.events, m->events->events.count - 1);
}

static void begin_measurement(struct meter *m)
{
	uint64_t own_cpu_ns = clock_thread_cpu_ns();
	uint64_t start_ns = clock_now_ns(), running_ns = read_counts(m) - m->first_running_ns;
	struct machine_times now = read_machine_times(m);
	uint64_t busy_ns = now.busy_ns - MIN(now.busy_ns, m->first_times.busy_ns);
	uint64_t stolen_ns = now.stolen_ns - MIN(now.stolen_ns, m->first_times.stolen_ns);

	/*
	 * An event's running time includes steal time, when a hypervisor has taken the CPU away.
	 * The scheduler's CPU time does not, so subtract the stolen share.
	 */
	if (target_is_machine(m->target) && !m->target->cgroup)
		m->pending.cpu_ns = busy_ns;
	else
		m->pending.cpu_ns =
			running_ns -
			(uint64_t)((double)running_ns *
				   percent_of(stolen_ns, MAX(busy_ns + stolen_ns, running_ns)) /
				   100);
	m->pending.time_ns = start_ns;
	m->next_read_ns =
		start_ns + MAX(READ_EVERY_NS, PAUSE_FACTOR * (clock_thread_cpu_ns() - own_cpu_ns));
}

void meter_stop(struct meter *m)
{
	if (m->has_stopped)
		return;
	begin_measurement(m);
	m->pending.time_ns = UINT64_MAX; /* all remaining records belong to it */
	m->has_stopped = true;
}

/*
 * Estimates the time that an event has taken from the target. `hits` is the kernel's count, which
 * includes hits that left no record.
 */
static uint64_t cost_of(const struct meter *m, const struct event *event,
			const struct event_traffic *t, uint64_t hits)
{
	const struct perf_event_attr *attr = &event->kernel_events.items[0].attr;
	const struct probe_costs *probe = &m->probes->costs;
	uint64_t cost_ns = t->records * m->costs.record_ns + t->stacks * m->costs.stack_ns +
			   (t->stack_bytes >> 10) * m->costs.kib_ns;

	if (t->timed_stacks > t->stacks / 2)
		cost_ns = t->samples * m->costs.record_ns +
			  t->timed_stacks_ns / t->timed_stacks * t->stacks;
	/*
	 * Each wakeup of a ring's reader costs an interrupt. A sample takes its full
	 * sample_stack_user in the ring, however little stack was copied.
	 */
	if (event->sampling.call_graph == CALL_GRAPH_DWARF)
		cost_ns += t->stacks * event->sampling.stack_size /
			   ring_wakeup_bytes(m->descriptors->rings.items[RING_SAMPLES].size) *
			   m->costs.interrupt_ns;
	if (event->kernel_events.items[0].probe) {
		/* If no hit was recorded, assume that all sites are hit equally often. */
		double stepped =
			(t->samples ? percent_of(t->stepped_hits, t->samples)
				    : percent_of(event->stepped_sites, event->code_sites)) /
			100;

		return cost_ns +
		       (uint64_t)((double)hits * (stepped * (double)probe->stepped_ns +
						  (1 - stepped) * (double)probe->emulated_ns));
	}
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return cost_ns + (hits - MIN(hits, t->records)) * m->costs.record_ns;
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config != PERF_COUNT_SW_CPU_CLOCK &&
	    attr->config != PERF_COUNT_SW_TASK_CLOCK)
		return cost_ns;
	/*
	 * Assume that a counter's overflow or a watchpoint's trap costs as much as a timer's tick.
	 */
	return cost_ns + t->samples * m->costs.interrupt_ns;
}

/*
 * The mean cost of a context switch. A thread's hrtimer is cancelled and restarted at each one.
 * That is costly only if the timer expires before the next scheduler tick, since the kernel must
 * then reprogram the clock hardware.
 */
static uint64_t switch_cost_ns(const struct meter *m, const struct event *event)
{
	struct timespec tick;

	if (event->unit != UNIT_NS || event->kind != EVENT_COUNTER ||
	    m->descriptors->target_filter_fd || clock_getres(CLOCK_MONOTONIC_COARSE, &tick))
		return 0;

	double period_in_ticks =
		(double)(event->sampling.frequency ? NS_PER_S / event->sampling.frequency
						   : event->sampling.period) /
		(double)tick.tv_nsec;
	return (uint64_t)((double)m->costs.restart_ns *
			  (period_in_ticks <= 1 ? 1 - period_in_ticks / 2 : 0.5 / period_in_ticks));
}

static void finish_measurement(struct meter *m)
{
	uint64_t records = 0;

	vec_for(traffic, &m->traffic)
		records += traffic->records;
	if (!m->is_calibrated && records >= RECORDS_WORTH_CALIBRATING) {
		m->costs = sample_costs_measure(m->events->support.kernel_samples, m->regs_mask);
		m->is_calibrated = true;
	}

	for (size_t i = 0; i < m->traffic.count; i++) {
		const struct event *event = &m->events->events.items[i];
		struct event_traffic *traffic = &m->traffic.items[i];
		struct event_measurement *own = &m->pending.events.items[i];
		/*
		 * uprobe_profile also counts hits in other tracers' targets, so it is used only if
		 * hits are dropped before the event counts them.
		 */
		bool drops_hits = event->kernel_events.items[0].probe &&
				  (event->filter || event->stores_labels ||
				   event->has_own_program || event->thinning == THINNED_BY_BPF);

		own->samples = traffic->samples;
		own->period = traffic->period;
		traffic->switches_ns += (m->switches - MIN(m->switches, m->charged_switches)) *
					switch_cost_ns(m, event);
		own->switches_ns = traffic->switches_ns;
		own->attached_ns = traffic->attached_ns;
		own->cost_ns = own->switches_ns + own->attached_ns +
			       cost_of(m, event, traffic,
				       drops_hits ? m->pending_hits.items[i] : own->count);
	}
	m->charged_switches = m->switches;
	m->pending.exits = m->exits;
	measurement_copy(&m->latest, &m->pending);
	m->pending.time_ns = 0;
}

static bool is_stepped(const struct meter *m, const struct record *record)
{
	const struct event *event = &m->events->events.items[record->layout->event];
	if (event->kind != EVENT_FUNCTION)
		return false;

	unsigned int probe = event->kernel_events.items[record->layout->kernel_event].probe;
	struct site_hit hit =
		site_hit_decode(&m->probes->sites, &probe_set_get(m->probes, probe)->plan,
				record->sample.raw, record->sample.ip);

	return hit.site && hit.site->is_stepped;
}

/*
 * The kernel writes a hit's stack record and then the hit, so the difference of their timestamps is
 * the cost of the stack record.
 */
static void time_stack(struct meter *m, struct event_traffic *t, const struct record *record)
{
	struct last_stack *last = vec_at(&m->last_stacks, record->cpu);
	uint64_t taken_ns = record->time_ns - last->time_ns;

	if (record->layout->role == ROLE_SAMPLE && last->tid == record->tid &&
	    taken_ns >= SHORTEST_STACK_NS && taken_ns <= LONGEST_STACK_NS) {
		t->timed_stacks++;
		t->timed_stacks_ns += taken_ns;
	}
	*last = (struct last_stack){ record->time_ns,
				     record->layout->role == ROLE_STACK ? record->tid : 0 };
}

void meter_note(struct meter *m, const struct record *record)
{
	if (m->pending.time_ns && record->time_ns > m->pending.time_ns)
		finish_measurement(m);
	if (record->kind == RECORD_EXIT && record->layout->role == ROLE_SIDEBAND)
		m->exits++;
	if (record->kind == RECORD_SAMPLE && record->layout->role == ROLE_ATTACHMENT)
		*vec_at(&m->attached_ns, record->cpu) += attachment_of(record).cost_ns;
	if ((record->kind != RECORD_SAMPLE && record->kind != RECORD_SWITCH) ||
	    record->layout->role == ROLE_ATTACHMENT)
		return;

	struct event_traffic *t = &m->traffic.items[record->layout->event];

	t->records++;
	if (record->kind != RECORD_SAMPLE)
		return;
	t->stacks += !!(record->layout->sample_type & PERF_SAMPLE_CALLCHAIN);
	t->stack_bytes += record->sample.stack.size;
	if (event_has_hits(&m->events->events.items[record->layout->event]))
		time_stack(m, t, record);
	if (record->layout->role != ROLE_SAMPLE)
		return;
	t->samples++;
	t->attached_ns += *vec_at(&m->attached_ns, record->cpu);
	m->attached_ns.items[record->cpu] = 0;
	t->period += record->sample.period;
	t->stepped_hits += is_stepped(m, record);
}

const struct measurement *meter_update(struct meter *m, uint64_t complete_ns)
{
	if (m->pending.time_ns && complete_ns >= m->pending.time_ns)
		finish_measurement(m);
	if (!m->pending.time_ns && !m->has_stopped && clock_now_ns() >= m->next_read_ns)
		begin_measurement(m);
	return &m->latest;
}
