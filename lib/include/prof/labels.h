/*
 * Labels for the prof profiler: on whose behalf a thread is working. MIT licence.
 * For C and C++ on 64-bit Linux, with GCC or Clang. See prof-labels(7), which has the layouts.
 *
 * There is nothing to link or to initialise. It makes no system call and takes no lock; it has no
 * thread, descriptor, signal handler or constructor. Setting a label is a few plain stores.
 *
 * Scope labels last until their block ends. Reading them needs no privilege.
 *
 *	PROF_SCOPE_STR("tenant", name);
 *	PROF_SCOPE_INT("shard", 7);
 *
 * Thread labels last until they are set again. Reading them needs CAP_BPF and CAP_PERFMON.
 *
 *	PROF_DEFINE_ENUM(phase, "idle", "parse", "run");	at file scope, in one file
 *	PROF_DEFINE_INT(shard);
 *	PROF_DEFINE_STR(tenant);
 *	PROF_DEFINE_MAP(request);
 *	PROF_DECLARE_ENUM(phase);		in a header, for other files; also _INT, _STR, _MAP
 *
 *	PROF_SET(phase, 1);
 *	PROF_SET(tenant, name);			the text is copied; NULL clears
 *	PROF_SET(request, pairs, count);	struct prof_label; borrowed, and unchanged while set
 *	PROF_CLEAR(phase);
 */
#ifndef PROF_LABELS_H
#define PROF_LABELS_H

#include <stddef.h>
#include <stdint.h>

#define PROF_KEY_MAX 64	   /* bytes */
#define PROF_VALUE_MAX 256 /* bytes; longer text is cut, and shown as cut */

struct prof_label {
	const char *key;
	const char *value;
};

#define PROF_SCOPE_INT(key, value) \
	PROF_SCOPE_(key, PROF_UNIQUE_(__COUNTER__), 8, prof_scope_int_, value)
#define PROF_SCOPE_STR(key, value) \
	PROF_SCOPE_(key, PROF_UNIQUE_(__COUNTER__), PROF_VALUE_MAX, prof_scope_str_, value)

#define PROF_DECLARE_INT(name) PROF_DECLARE_(name, prof_var, prof_is_int_)
#define PROF_DECLARE_ENUM(name) PROF_DECLARE_INT(name)
#define PROF_DECLARE_STR(name) PROF_DECLARE_(name, prof_text_var, prof_is_str_)
#define PROF_DECLARE_MAP(name) PROF_DECLARE_(name, prof_var, prof_is_map_)

#define PROF_DEFINE_INT(name)                   \
	PROF_DECLARE_INT(name);                 \
	PROF_NOTE_(name, PROF_TYPE_INT, 1, ""); \
	PROF_VARIABLE_(name, prof_var) = PROF_UNSET_(name)
#define PROF_DEFINE_ENUM(name, ...)                                                                \
	PROF_DECLARE_ENUM(name);                                                                   \
	static const char prof_names_##name[][PROF_NAME_ROOM]                                      \
		__attribute__((unused)) = { __VA_ARGS__ };                                         \
	PROF_NOTE_(name, PROF_TYPE_ENUM, sizeof(prof_names_##name) / PROF_NAME_ROOM, __VA_ARGS__); \
	PROF_VARIABLE_(name, prof_var) = PROF_UNSET_(name)
#define PROF_DEFINE_STR(name)                   \
	PROF_DECLARE_STR(name);                 \
	PROF_NOTE_(name, PROF_TYPE_STR, 1, ""); \
	PROF_VARIABLE_(name, prof_text_var) = { PROF_UNSET_(name), "" }
#define PROF_DEFINE_MAP(name)                   \
	PROF_DECLARE_MAP(name);                 \
	PROF_NOTE_(name, PROF_TYPE_MAP, 1, ""); \
	PROF_VARIABLE_(name, prof_var) = PROF_UNSET_(name)

#define PROF_SET(name, ...) PROF_SETTER_(prof_kind_##name)(&prof_var_##name, __VA_ARGS__)
#define PROF_CLEAR(name) prof_var_state_(&prof_var_##name, PROF_UNSET)

/* The layouts. They do not change between releases. */

#define PROF_SCOPE_MAGIC UINT64_C(0x9c5e70f1a6b3d428) /* XORed with the record's address */
#define PROF_VAR_MAGIC UINT64_C(0x3172617666f07270)
#define PROF_NOTE_OWNER "prof"
#define PROF_NAME_ROOM 72 /* for a key or an enum's name, padded with NULs */

enum {
	PROF_NOTE_SCOPES = 1,
	PROF_NOTE_VARIABLE = 2
};
enum {
	PROF_TYPE_INT = 1,
	PROF_TYPE_STR = 2,
	PROF_TYPE_ENUM = 3,
	PROF_TYPE_MAP = 4
};
enum {
	PROF_UNSET = 0,
	PROF_IS_SET = 1,
	PROF_CHANGING = 2
};

/* In a stack frame. The key follows, padded to a multiple of 8 bytes, and then the value. */
struct prof_scope {
	uint64_t magic;
	uint64_t cfa;		 /* of its frame, or 0 if unknown */
	uint64_t return_address; /* its frame's return address, or 0 if unknown */
	uint32_t order;		 /* of the scopes in one frame, a higher one is inner */
	uint8_t type;		 /* 0 hides outer labels of the key, and gives none */
	uint8_t key_length;
	uint16_t value_length; /* beyond PROF_VALUE_MAX, it says that the text was cut */
};

/* In thread-local storage, where its magic number and key let prof find it without a symbol. */
struct prof_var {
	uint64_t magic;
	uint32_t state;
	uint32_t length; /* of text, as above, or of a map */
	int64_t value;	 /* a map's address */
	char key[PROF_NAME_ROOM];
};

struct prof_text_var {
	struct prof_var var;
	char text[PROF_VALUE_MAX];
};

/* The rest is not for use by applications. */

#ifdef __cplusplus
#define PROF_EXTERN_ extern "C"
#define PROF_ASSERT_ static_assert
#define PROF_ADDRESS_(pointer) reinterpret_cast<uintptr_t>(pointer)
#define PROF_AS_(type, value) static_cast<type>(value)
#define PROF_NULL_ nullptr
#else
#define PROF_EXTERN_ extern
#define PROF_ASSERT_ __extension__ _Static_assert
#define PROF_ADDRESS_(pointer) ((uintptr_t)(pointer))
#define PROF_AS_(type, value) ((type)(value))
#define PROF_NULL_ NULL
#endif

/* On other CPUs, Clang's __builtin_dwarf_cfa() gives the frame pointer rather than the CFA. */
#if defined(__x86_64__) || !defined(__clang__)
#define PROF_CFA_ __builtin_dwarf_cfa()
#else
#define PROF_CFA_ PROF_NULL_
#endif

#define PROF_INLINE_ static __inline__ __attribute__((always_inline, unused))
#define PROF_HIDDEN_ __attribute__((visibility("hidden")))
#define PROF_JOIN_(a, b) a##b
#define PROF_UNIQUE_(number) PROF_JOIN_(prof_scope_, number)
#define PROF_ROUND_(size) (((size) + 7) / 8 * 8)

/* A sample interrupts the thread itself, so only the compiler must keep the stores in order. */
#define PROF_FENCE_(pointer) __asm__ __volatile__("" : : "r"(pointer) : "memory")

#define PROF_SCOPE_(key, id, room, fill, value)                                                \
	PROF_ASSERT_(sizeof("" key) > 1 && sizeof(key) <= PROF_KEY_MAX + 1,                    \
		     "a key is a literal of 1 to 64 bytes");                                   \
	struct {                                                                               \
		struct prof_scope head;                                                        \
		char key_bytes[PROF_ROUND_(sizeof(key) - 1)];                                  \
		char value_bytes[room];                                                        \
	} id;                                                                                  \
	struct prof_scope *PROF_JOIN_(id, _guard)                                              \
		__attribute__((cleanup(prof_scope_leave_), unused)) =                          \
			prof_scope_enter_(fill(&id.head, id.value_bytes, value), id.key_bytes, \
					  key, sizeof(key) - 1, PROF_CFA_,                     \
					  __builtin_return_address(0))

/* It defines nothing, so it may be repeated. Only the type of prof_kind_NAME is ever used. */
#define PROF_DECLARE_(name, type, kind)                                 \
	PROF_EXTERN_ __thread struct type prof_var_##name PROF_HIDDEN_; \
	PROF_EXTERN_ struct kind prof_kind_##name;                      \
	PROF_ASSERT_(sizeof(#name) <= PROF_KEY_MAX + 1, "a key has at most 64 bytes")

#define PROF_VARIABLE_(name, type) __thread struct type prof_var_##name __attribute__((used))
#define PROF_UNSET_(name)                               \
	{                                               \
		PROF_VAR_MAGIC, PROF_UNSET, 0, 0, #name \
	}

/* AddressSanitizer's red zones around a note would end the list of notes. */
#ifdef __clang__
#define PROF_IN_NOTES_ \
	__attribute__((used, section(".note.prof"), aligned(4), no_sanitize("address")))
#else
#define PROF_IN_NOTES_ __attribute__((used, section(".note.prof"), aligned(4)))
#endif

#define PROF_NOTE_(name, label_type, count, ...)                                  \
	static const struct {                                                     \
		uint32_t owner_size, body_size, note_type;                        \
		char owner[8];                                                    \
		uint32_t type;                                                    \
		char key[PROF_NAME_ROOM], names[count][PROF_NAME_ROOM];           \
	} prof_note_##name PROF_IN_NOTES_ = { sizeof(PROF_NOTE_OWNER),            \
					      4 + (1 + (count)) * PROF_NAME_ROOM, \
					      PROF_NOTE_VARIABLE,                 \
					      PROF_NOTE_OWNER,                    \
					      label_type,                         \
					      #name,                              \
					      { __VA_ARGS__ } }

/* Orders scopes by when they began, for inlined functions whose scopes share one stack frame. */
PROF_EXTERN_ __thread uint32_t prof_scope_order_ PROF_HIDDEN_;
__thread uint32_t prof_scope_order_ __attribute__((weak));

/* Returns the length, or PROF_VALUE_MAX + 1 if the text was cut. */
PROF_INLINE_ uint16_t prof_copy_text_(char *to, const char *text)
{
	uint16_t length = 0;

	__asm__("" : "+r"(text)); /* avoids bounds warnings on short literals */
	for (; length < PROF_VALUE_MAX && text[length]; length++)
		to[length] = text[length];
	return PROF_AS_(uint16_t, length + (text[length] != 0));
}

PROF_INLINE_ struct prof_scope *prof_scope_int_(struct prof_scope *scope, char *to, int64_t value)
{
	scope->magic = 0; /* after a longjmp, an old record may still be here */
	PROF_FENCE_(scope);
	scope->type = PROF_TYPE_INT;
	scope->value_length = sizeof(value);
	__builtin_memcpy(to, &value, sizeof(value));
	return scope;
}

PROF_INLINE_ struct prof_scope *prof_scope_str_(struct prof_scope *scope, char *to,
						const char *text)
{
	scope->magic = 0;
	PROF_FENCE_(scope);
	scope->type = text ? PROF_TYPE_STR : 0;
	scope->value_length = prof_copy_text_(to, text ? text : "");
	return scope;
}

PROF_INLINE_ struct prof_scope *prof_scope_enter_(struct prof_scope *scope, char *key_bytes,
						  const char *key, size_t key_length,
						  const void *cfa, const void *return_address)
{
	void (*never)(void) = PROF_NULL_;

	__asm__ __volatile__(".ifndef .Lprof_has_scopes\n"
			     ".set .Lprof_has_scopes, 1\n"
			     ".pushsection .note.prof.scopes, \"a\", %%note\n"
			     ".balign 4\n"
			     ".long 5, 0, 1\n"
			     ".ascii \"prof\\0\\0\\0\\0\"\n"
			     ".popsection\n"
			     ".endif"
			     : "+r"(never));
	/*
	 * A leaf function may keep its locals in the red zone, which a sample does not copy. This
	 * call never runs, but it stops the function from being a leaf.
	 */
	if (__builtin_expect(never != PROF_NULL_, 0))
		never();
	__builtin_memcpy(key_bytes, key, key_length);
	scope->key_length = PROF_AS_(uint8_t, key_length);
	scope->cfa = PROF_ADDRESS_(cfa);
	scope->return_address = PROF_ADDRESS_(return_address);
	scope->order = ++prof_scope_order_;
	PROF_FENCE_(scope);
	scope->magic = PROF_SCOPE_MAGIC ^ PROF_ADDRESS_(scope);
	PROF_FENCE_(scope);
	return scope;
}

PROF_INLINE_ void prof_scope_leave_(struct prof_scope *const *guard)
{
	struct prof_scope *scope = *guard;

	PROF_FENCE_(scope);
	scope->magic = 0;
	PROF_FENCE_(scope);
}

/* `address` is that of a struct prof_var, or of a struct that starts with one. */
PROF_INLINE_ void prof_var_state_(void *address, uint32_t state)
{
	PROF_FENCE_(address);
	PROF_AS_(struct prof_var *, address)->state = state;
	PROF_FENCE_(address);
}

PROF_INLINE_ void prof_var_int_(struct prof_var *var, int64_t value)
{
	PROF_FENCE_(var);
	__atomic_store_n(&var->value, value, __ATOMIC_RELAXED);
	prof_var_state_(var, PROF_IS_SET);
}

PROF_INLINE_ void prof_var_str_(struct prof_text_var *var, const char *text)
{
	prof_var_state_(var, PROF_CHANGING);
	var->var.length = prof_copy_text_(var->text, text ? text : "");
	prof_var_state_(var, text ? PROF_IS_SET : PROF_UNSET);
}

PROF_INLINE_ void prof_var_map_(struct prof_var *var, const struct prof_label *labels, size_t count)
{
	prof_var_state_(var, PROF_CHANGING);
	var->value = PROF_AS_(int64_t, PROF_ADDRESS_(labels));
	var->length = count < UINT32_MAX ? PROF_AS_(uint32_t, count) : UINT32_MAX;
	prof_var_state_(var, PROF_IS_SET);
}

#ifdef __cplusplus
struct prof_is_int_ {
	PROF_INLINE_ void set(prof_var *var, int64_t value)
	{
		prof_var_int_(var, value);
	}
};

struct prof_is_str_ {
	PROF_INLINE_ void set(prof_text_var *var, const char *text)
	{
		prof_var_str_(var, text);
	}
};

struct prof_is_map_ {
	PROF_INLINE_ void set(prof_var *var, const prof_label *labels, size_t count)
	{
		prof_var_map_(var, labels, count);
	}
};

#define PROF_SETTER_(kind) decltype(kind)::set
#else
struct prof_is_int_;
struct prof_is_str_;
struct prof_is_map_;

#define PROF_SETTER_(kind)                                             \
	(__extension__ _Generic(&(kind), struct prof_is_int_ *         \
				: prof_var_int_, struct prof_is_str_ * \
				: prof_var_str_, struct prof_is_map_ * \
				: prof_var_map_))
#endif

#endif
