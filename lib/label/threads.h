/* Thread labels from end to end: finding them in processes, and giving each sample its own. */
#pragma once

#include "lib/bpf/attachments.h"
#include "lib/event/event.h"
#include "lib/label/message.h"
#include "lib/label/registry.h"
#include "lib/object/store.h"
#include "lib/process/machine.h"
#include "lib/profile/profile.h"

/* The thread labels of all processes of a live run. */
struct thread_labels {
	struct registry registry;
	string_vec texts;
};

/* `lacks_chains` says that samples with a stack copy have no user call chain. */
void thread_labels_init(struct thread_labels *labels, struct programs *programs,
			variable_labels *variables, bool lacks_chains, struct notifier notifier);
void thread_labels_release(struct thread_labels *labels);

/*
 * Scans a file that the command will load. Returns true if it has label variables. The command must
 * then be stopped after loading and passed to thread_labels_expect_process(), so that its first
 * samples have labels.
 */
bool thread_labels_expect_file(struct thread_labels *labels, struct object *object);
void thread_labels_expect_process(struct thread_labels *labels, uint32_t pid,
				  const struct address_space *space);

/* Takes every record that is not a sample, after machine_apply() has. */
void thread_labels_apply(struct thread_labels *labels, struct machine *machine,
			 const struct record *record);

/*
 * Appends the labels that BPF read for a sample or a hit, and returns their state. They are valid
 * until the next call.
 */
enum labels_state thread_labels_read(struct thread_labels *labels, const struct thread *thread,
				     const struct record *record,
				     const struct attachments *attachments,
				     const struct event *event, field_list *out);

/* Warns of each --var-label whose variable never turned up. */
void thread_labels_finish(struct thread_labels *labels);
