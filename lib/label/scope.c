#include "lib/label/scope.h"

#include "lib/include/prof/labels.h"
#include "lib/symbol/field_text.h"

void scopes_release(struct scopes *scopes)
{
	vec_release(&scopes->announcements);
	vec_release(&scopes->found);
}

bool scopes_are_in_file(const struct elf_file *file)
{
	struct elf_notes notes = elf_notes_of(file);
	struct elf_note note;

	while (elf_notes_next(&notes, &note))
		if (note.type == PROF_NOTE_SCOPES &&
		    bytes_equal(note.owner, bytes_of(PROF_NOTE_OWNER)))
			return true;
	return false;
}

bool scopes_are_announced(struct scopes *scopes, const struct address_space *space)
{
	bool has_scopes = false;

	if (space_fact(space, FACT_SCOPES))
		return space_fact(space, FACT_SCOPES) - 1;
	vec_for(mapping, &space->mappings) {
		struct object *object = mapping->object;
		struct scope_note *note = vec_at(&scopes->announcements, object->id);

		if (note->serial != object->serial)
			*note = (struct scope_note){ object->serial,
						     object_is_readable(object) &&
							     scopes_are_in_file(object->file) };
		has_scopes |= note->is_present;
	}
	space_set_fact(space, FACT_SCOPES, has_scopes + 1);
	return has_scopes;
}

/*
 * A longjmp leaves stale records on the stack. A record is valid only if its CFA and return address
 * match the frame that it lies in.
 */
static bool is_live(const struct prof_scope *head, const struct unwound *unwound, size_t frame)
{
	/* In a frame that it realigns, GCC gives the aligned copy of the CFA, a little lower. */
	enum {
		LARGEST_REALIGNMENT = 4096
	};
	uint64_t below = unwound->frames[frame].cfa - head->cfa;

	if (head->cfa && below &&
	    (below > LARGEST_REALIGNMENT || head->cfa % 16 || !head->return_address))
		return false;
	/* A caller's address is its call's last byte, but a signal trampoline's is its own. */
	return !head->return_address ||
	       (frame + 1 < unwound->depth &&
		head->return_address - unwound->frames[frame + 1].runtime_addr <= 1);
}

static bool take_label(struct cursor *c, const struct prof_scope *head, struct field *out)
{
	*out = (struct field){ .key = cursor_bytes(c, head->key_length) };
	cursor_take(c, -(size_t)head->key_length % 8, 1);
	if (head->type == PROF_TYPE_INT) {
		out->kind = VALUE_SIGNED;
		out->bits = cursor_u64(c);
	} else if (head->type == PROF_TYPE_STR) {
		field_borrow_text(out, cursor_bytes(c, MIN(head->value_length, PROF_VALUE_MAX)),
				  head->value_length > PROF_VALUE_MAX);
	}
	return !c->overrun && head->key_length && head->type <= PROF_TYPE_STR;
}

static int compare_innermost_first(const void *left, const void *right)
{
	const struct found_scope *a = left, *b = right;

	/* The order wraps around, so compare by difference. */
	return COMPARE(a->frame, b->frame) ?: COMPARE((int32_t)(b->order - a->order), 0);
}

static void search_frame(struct scopes *scopes, struct bytes stack, const struct unwound *unwound,
			 size_t frame, size_t from, size_t to)
{
	for (size_t at = from + -(unwound->stack_addr + from) % 8;
	     at + sizeof(struct prof_scope) <= to; at += 8) {
		const char *here = (const char *)stack.data + at;
		struct found_scope found = { .frame = frame };
		struct prof_scope head;

		if ((load_u64(here) ^ (unwound->stack_addr + at)) != PROF_SCOPE_MAGIC)
			continue;
		memcpy(&head, here, sizeof(head));
		found.order = head.order;

		struct cursor rest =
			cursor_of((struct bytes){ here + sizeof(head), to - at - sizeof(head) });

		if (is_live(&head, unwound, frame) && take_label(&rest, &head, &found.label))
			vec_push(&scopes->found, found);
	}
}

bool scopes_read(struct scopes *scopes, struct bytes stack, const struct unwound *unwound,
		 field_list *out)
{
	size_t from = 0;

	scopes->found.count = 0;
	for (size_t frame = 0; frame < unwound->depth; frame++) {
		uint64_t to = unwound->frames[frame].cfa - unwound->stack_addr;

		if (to < from || to > stack.size)
			break;
		search_frame(scopes, stack, unwound, frame, from, to);
		from = to;
	}
	vec_sort(&scopes->found, compare_innermost_first);
	vec_for(found, &scopes->found)
		vec_push(out, found->label);
	return unwound->end == STACK_COMPLETE || unwound->end == STACK_NO_USER_STACK;
}
