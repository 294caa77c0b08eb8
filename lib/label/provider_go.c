/*
 * Go's pprof labels. The file's type descriptors give the offsets, a runtime function shows where g
 * is kept, and the version says whether the labels are a map or a slice.
 */
#include "lib/base/text.h"
#include "lib/label/provider.h"
#include "lib/object/gotypes.h"

enum {
	FIRST_VERSION = 17,
	FIRST_VERSION_WITH_SLICE = 24,
	LAST_VERSION = 27,
};

/*
 * Follows the pointer at `*elf_addr`, updates `*elf_addr`, and returns the bytes there. In a PIE,
 * lld stores pointers only in relocations.
 */
static struct bytes follow_pointer(struct object *object, uint64_t *elf_addr)
{
	struct cursor c = cursor_of(elf_file_bytes_at(object->file, *elf_addr));

	*elf_addr = map_get(&object_go_table(object)->relocated, *elf_addr) ?: cursor_u64(&c);
	return elf_file_bytes_at(object->file, *elf_addr);
}

/* Before Go 1.18 the header points to a string: a pointer and a length. */
static struct bytes version_by_pointer(struct object *object, uint64_t elf_addr)
{
	struct cursor string = cursor_of(follow_pointer(object, &elf_addr));
	struct bytes text = follow_pointer(object, &elf_addr);

	cursor_u64(&string);

	uint64_t length = cursor_u64(&string);

	text.size = MIN(text.size, length);
	return text;
}

/* The N of go1.N, or 0. */
static int minor_version(struct object *object, uint64_t build_info_addr)
{
	enum {
		HEADER_SIZE = 32,
		FLAGS_AT = 15,
		IS_INLINE = 2,
		POINTER_AT = 16
	};
	struct cursor c = cursor_of(elf_file_bytes_at(object->file, build_info_addr));
	const uint8_t *header = cursor_take(&c, HEADER_SIZE, 1);

	if (!header)
		return 0;

	struct bytes text = header[FLAGS_AT] & IS_INLINE
				    ? cursor_blob(&c)
				    : version_by_pointer(object, build_info_addr + POINTER_AT);
	SCOPED(drop_memory) char *version = xstrndup(text.data, text.size);
	const char *number = strstr(version, "go1.");

	return number ? (int)strtol(number + strlen("go1."), NULL, 10) : 0;
}

static struct cursor code_of(struct object *object, const char *function, uint64_t *addr)
{
	struct code_range range;

	if (!object_find_go_function(object, function, &range))
		return (struct cursor){ .overrun = true };

	struct bytes code = elf_file_bytes_at(object->file, range.start);

	code.size = MIN(code.size, range.end - range.start);
	*addr = range.start;
	return cursor_of(code);
}

/* runtime.stackcheck starts by loading g. */
static bool locate_x86_64(struct object *object, struct target_variable *out)
{
	uint64_t addr = 0;
	struct cursor c = code_of(object, "runtime.stackcheck", &addr);
	uint32_t opcode = cursor_uint(&c, 3);

	out->location = AT_THREAD;
	if (opcode == 0x8b4864) { /* mov %fs:OFFSET,%REG */
		cursor_u16(&c);
		out->offset = cursor_int(&c, 4);
	} else if ((opcode & 0xffff) == 0xc748) { /* mov $OFFSET,%REG */
		out->offset = cursor_int(&c, 4);
	} else if ((opcode & 0xc7ffff) == 0x058b48) { /* mov SLOT(%rip),%REG */
		out->location = AT_THREAD_SLOT;
		out->address = addr + 7 + cursor_int(&c, 4);
	} else {
		return false;
	}
	return !c.overrun;
}

/* Without cgo, g never leaves its register. With it, runtime.load_g puts the offset in x27. */
static bool locate_arm64(struct object *object, struct target_variable *out)
{
	enum {
		MRS_TPIDR = 0xd53bd040,
		MOVZ = 0xd280001b,
		MOVK = 0xf280001b,
		ORR = 0xb24003fb
	};
	struct code_range range;
	uint64_t addr;
	struct cursor c = code_of(object, "runtime.load_g", &addr);

	out->location =
		object_find_go_function(object, "crosscall2", &range) ? AT_THREAD : AT_GO_REGISTER;
	while (cursor_more(&c) && (cursor_u32(&c) & ~UINT32_C(0x1f)) != MRS_TPIDR)
		;
	for (int i = 0; i < 2; i++) {
		uint32_t word = cursor_u32(&c), rotation = word >> 16 & 63;
		uint64_t ones = (UINT64_C(2) << (word >> 10 & 63)) - 1;

		if ((word & 0xff80001f) == MOVZ || (word & 0xff80001f) == MOVK)
			out->offset |=
				(int64_t)((uint64_t)(word >> 5 & 0xffff) << 16 * (word >> 21 & 3));
		else if ((word & 0xffc003ff) == ORR)
			out->offset = (int64_t)(ones >> rotation | ones << (-rotation & 63));
	}
	return out->location == AT_GO_REGISTER || out->offset;
}

static bool find_offsets(struct object *object, struct label_variable *out)
{
	/* The BPF program has these built in, as does the runtime's own assembly. */
	enum {
		G_M = 48,
		G_SCHED = 56,
		M_G0 = 0
	};
	struct go_runtime_layout layout;

	if (!go_runtime_layout_find(object_go_table(object), &layout) || layout.g_m != G_M ||
	    layout.g_sched != G_SCHED || layout.m_g0 != M_G0 || layout.g_labels > UINT16_MAX ||
	    layout.m_curg > UINT16_MAX)
		return false;
	out->go_curg = layout.m_curg;
	out->go_labels = layout.g_labels;
	return true;
}

void providers_find_go(const struct provider_search *search)
{
	struct object *object = search->object;
	struct label_provider provider = { .kind = PROVIDER_GO };
	struct code_range range;
	GElf_Shdr build_info;

	if (!elf_file_section(object->file, ".go.buildinfo", &build_info))
		return;

	int version = minor_version(object, build_info.sh_addr);

	provider.is_stacks_only =
		!object_find_go_function(object, "runtime/pprof.runtime_setProfLabel", &range);
	/*
	 * For Go, a nonzero `size` makes BPF send the second stack: see bpf/go_stack.h. Unwinding
	 * needs it for cgo calls, and for the garbage collector unless frame pointers lead from the
	 * system stack to the goroutine's.
	 */
	provider.label_var.size = search->lacks_chains || version < 21 ||
				  object->file->header.e_machine == EM_AARCH64 ||
				  object_find_go_function(object, "crosscall2", &range);
	if (provider.is_stacks_only && !provider.label_var.size)
		return;

	/*
	 * A newer Go is fine if only stacks are wanted, as its type descriptors give all offsets.
	 */
	bool is_known =
		version >= FIRST_VERSION && (version <= LAST_VERSION || provider.is_stacks_only);

	if (is_known && find_offsets(object, &provider.label_var) &&
	    (object->file->header.e_machine == EM_AARCH64 ? locate_arm64 : locate_x86_64)(
		    object, &provider.label_var.at)) {
		provider.label_var.reader =
			version < FIRST_VERSION_WITH_SLICE ? READ_GO_MAP : READ_GO_SLICE;
		vec_push(search->out, provider);
	} else if (is_known) {
		notify(search->notifier,
		       "the Go runtime in '%s' is not laid out as prof expects, so %sstacks may end where Go changes stacks",
		       object->identity.path,
		       provider.is_stacks_only ? "" : "its labels are not read and ");
	} else if (!provider.is_stacks_only) {
		notify(search->notifier,
		       "'%s' was built by a Go version whose pprof labels prof cannot read; prof supports Go 1.%d to 1.%d",
		       object->identity.path, FIRST_VERSION, LAST_VERSION);
	}
}
