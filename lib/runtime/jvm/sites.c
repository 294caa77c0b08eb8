#include "lib/runtime/jvm/sites.h"

#include "lib/runtime/jvm/methods.h"
#include "lib/runtime/vm/scan.h"
#include "lib/unwind/flow.h"

enum {
	LONGEST_PROLOGUE = 16, /* in instructions; an epilogue is shorter */
	LONGEST_SCAN = 96,
	STUB_WINDOW = 8192,
};

static union rule rule_from_sp(int64_t cfa, bool has_saved_fp)
{
	if (cfa < 8 || cfa >= 1 << 22)
		return (union rule){ 0 };
	return (union rule){ .kind = RULE_FROM_SP,
			     .offset = (int)cfa,
			     .pc_at = -8,
			     .fp_at = has_saved_fp && cfa >= 16 ? -16 : 0 };
}

/*
 * An nmethod's frame has its fixed size at every call that has a PcDesc, and is gone at a return.
 * The instructions from `pc` to the next of those therefore give the frame's size at `pc`, also in
 * a prologue or an epilogue. The first PcDesc on the way says which inlined method is running.
 */
static void scan_nmethod(struct jvm *jvm, struct site *site, uint64_t pc)
{
	const struct blob *blob = site->blob;
	struct scan s = { .vm = jvm->vm, .range = blob->body, .next = pc };
	struct pc_desc desc = jvm_next_pc_desc(jvm, blob, pc);
	uint32_t next_scope = desc.scope;
	int64_t fp_slot = INT64_MAX;
	bool returns = false, pops_fp = false;

	site->scope = desc.pc == pc ? desc.scope : 0;
	while (s.count < LONGEST_SCAN && scan_next(&s)) {
		const struct insn *insn = &s.insn;

		if (insn->effect == EFFECT_PUSH_FP || insn->effect == EFFECT_STORE_FP)
			fp_slot = fp_slot != INT64_MAX
					  ? fp_slot
					  : s.sp + (insn->effect == EFFECT_PUSH_FP ? -8
										   : insn->amount);
		pops_fp |= insn->effect == EFFECT_POP_FP;
		returns = insn->flow == FLOW_RETURN;
		if (desc.pc && desc.pc <= insn->addr)
			desc = jvm_next_pc_desc(jvm, blob, insn->addr + 1);

		bool has_desc = desc.pc && desc.pc <= insn_end(insn);

		if (has_desc && !site->scope)
			site->scope = desc.scope;
		if (insn->effect == EFFECT_LEAVE || insn->effect == EFFECT_SP_FROM_FP ||
		    insn->effect == EFFECT_LOSE_SP ||
		    (insn->flow != FLOW_JUMP && !insn_continues(insn)) ||
		    (insn->flow == FLOW_CALL && (has_desc || blob->kind == BLOB_NATIVE_WRAPPER)) ||
		    (site->scope && s.count >= LONGEST_PROLOGUE && !s.sp && !pops_fp))
			break;
		if (s.next != insn_end(insn))
			desc = jvm_next_pc_desc(jvm, blob, s.next + 1);
	}
	/* A jump out of an nmethod is a tail call, such as to the stub that rethrows an exception.
	 */
	if (returns || (scan_has_left(&s) && s.insn.flow == FLOW_JUMP)) {
		site->rule = rule_from_sp(s.sp + 8, pops_fp && fp_slot != s.sp - 8);
		return;
	}

	int64_t cfa = s.sp + blob->frame_size;

	site->rule = rule_from_sp(cfa, fp_slot != cfa - 16);
	site->scope = fp_slot == cfa - 16 ? 0 : site->scope ?: next_scope;
}

/* Stubs are written by hand, in many shapes, but they never move. */
static void derive_stub_rule(struct jvm *jvm, struct site *site, uint64_t pc, bool interrupted)
{
	struct code_range range = site->blob->code.range;
	uint64_t start = pc - MIN(pc - range.start, STUB_WINDOW);
	uint8_t bytes[2 * STUB_WINDOW];
	size_t size = vm_read_some(jvm->vm, start, bytes, MIN(sizeof(bytes), range.end - start));
	SCOPED(code_release) struct code code = code_of_copy((struct bytes){ bytes, size }, start);
	union rule rule = flow_derive_rule_to_returns(&code, pc, interrupted);

	if (rule.kind <= RULE_FROM_FP)
		site->rule = rule;
	else if (interrupted)
		site->rule = rule_from_sp(scan_frameless_size(jvm->vm, NULL, range, pc), false);
}

static void describe(struct jvm *jvm, struct site *site, uint64_t pc, bool interrupted)
{
	const struct blob *blob = site->blob;
	struct pc_desc desc = jvm_next_pc_desc(jvm, blob, pc);

	/* The interpreter pushes its return addresses itself, and so does deoptimization. */
	site->follows_call =
		!interrupted &&
		(desc.pc == pc || blob->kind == BLOB_INTERPRETER || pc == blob->deopt_handlers[0] ||
		 pc == blob->deopt_handlers[1] || vm_follows_call(jvm->vm, pc));
	if (blob->kind == BLOB_STUB && (interrupted || !blob->frame_size))
		derive_stub_rule(jvm, site, pc, interrupted);
	if (blob->kind > BLOB_NATIVE_WRAPPER)
		return;
	if (!blob->frame_size || pc >= blob->body.end + !interrupted) {
		site->rule = rule_from_sp(8, false);
	} else if (desc.pc == pc && !interrupted && vm_follows_call(jvm->vm, pc)) {
		site->rule = rule_from_sp(blob->frame_size, true);
		site->scope = desc.scope;
	} else {
		scan_nmethod(jvm, site, pc);
	}
}

struct site *jvm_site(struct jvm *jvm, uint64_t pc, bool interrupted)
{
	uint64_t key = pc << 1 | interrupted;
	struct site *site = map_get_pointer(&jvm->sites, key);

	if (site && jvm_blob_is_current(jvm, site->blob, interrupted))
		return site;

	struct blob *blob = jvm_find_blob(jvm, pc - !interrupted, interrupted);

	if (!blob)
		return NULL;
	site = vm_alloc(jvm->vm, sizeof(*site));
	site->blob = blob;
	describe(jvm, site, pc, interrupted);
	map_put_pointer(&jvm->sites, key, site);
	return site;
}

static void add_method(struct jvm *jvm, struct site *site, struct scope scope, size_t depth)
{
	struct jvm_method *method = scope.method ? jvm_method(jvm, scope.method) : NULL;

	site->is_named &= method != NULL;
	if (!method)
		vm_add_frame(jvm->vm, depth, (struct vm_frame){ .is_inlined = scope.caller });
	else if (!method->holder->is_hidden)
		vm_add_frame(jvm->vm, depth,
			     (struct vm_frame){ &method->function,
						jvm_method_line(jvm, method, scope.bci),
						scope.caller });
}

static void read_frames(struct jvm *jvm, struct site *site, size_t depth)
{
	struct vm *vm = jvm->vm;
	size_t first = vm->frames.count;
	struct scope scope = { .caller = site->scope, .method = site->blob->method };

	site->is_named = true;
	do {
		if (scope.caller)
			scope = jvm_read_scope(jvm, site->blob, scope.caller);
		add_method(jvm, site, scope, depth);
	} while (scope.caller);
	/* The method that was compiled may be a hidden one. */
	if (vm->frames.count > first)
		vec_last(&vm->frames).frame.is_inlined = false;
	if (!site->is_named)
		return;
	site->count = vm->frames.count - first;
	site->frames = vm_alloc(vm, site->count * sizeof(*site->frames));
	for (size_t i = 0; i < site->count; i++)
		site->frames[i] = vm->frames.items[first + i].frame;
}

void jvm_add_site_frames(struct jvm *jvm, struct site *site, size_t depth)
{
	if (!vm_may_trust(jvm->vm, site->blob->code.seen))
		vm_add_frame(jvm->vm, depth, (struct vm_frame){ 0 });
	else if (!site->is_named)
		read_frames(jvm, site, depth);
	else
		for (size_t i = 0; i < site->count; i++)
			vm_add_frame(jvm->vm, depth, site->frames[i]);
}
