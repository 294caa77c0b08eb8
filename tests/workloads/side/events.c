/*
 * Usage: events COUNT [FILE]
 * Fires libside events, which it describes by itself as the ABI says. With FILE it then keeps that
 * file's first character equal to whether shop:order is enabled, until it is killed.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PACKED __attribute__((packed))

struct PACKED pointer {
	const void *to;
	uint64_t unused;
};

struct PACKED array {
	struct pointer items;
	uint32_t length;
};

struct PACKED type {
	uint16_t label;
	union PACKED {
		struct PACKED {
			struct array attributes;
			uint16_t size;
		};
		struct pointer mappings_and_type[2];
		char padding[62];
	};
};

struct PACKED field {
	struct pointer name;
	struct type type;
};

struct PACKED mapping {
	int64_t low, high;
	struct pointer text;
	uint8_t unit, byte_order;
};

struct PACKED description {
	uint32_t size, version;
	struct pointer state, provider, name;
	struct array fields, attributes;
	uint64_t flags, rest;
};

struct state {
	uint32_t version, callback_count;
	volatile uintptr_t enabled;
	const void *callbacks, *description;
};

struct PACKED argument {
	uint16_t label, flags;
	union PACKED {
		int64_t integer;
		double real;
		const void *pointer;
		char padding[60];
	};
};

static const struct type s32 = { .label = 9, .size = 4 };
static const struct mapping sizes[] = { { 0, 0, { "small", 0 }, 1, 0 },
					{ 1, 2, { "large", 0 }, 1, 0 } };
static const struct array size_names[2] = { { { sizes, 0 }, 2 } };
static const struct field fields[] = {
	{ { "id", 0 }, { .label = 9, .size = 4 } },
	{ { "wide", 0 }, { .label = 6, .size = 16 } },
	{ { "item", 0 }, { .label = 18, .size = 1 } },
	{ { "price", 0 }, { .label = 16, .size = 8 } },
	{ { "paid", 0 }, { .label = 1, .size = 1 } },
	{ { "at", 0 }, { .label = 13, .size = 8 } },
	{ { "size", 0 }, { .label = 27, .mappings_and_type = { { size_names, 0 }, { &s32, 0 } } } },
};

#define EVENT(event, abi_version, count)                                                           \
	static struct state event;                                                                 \
	static const struct description event##_description = {                                    \
		.size = sizeof(struct description),                                                \
		.version = (abi_version),                                                          \
		.state.to = &(event),                                                              \
		.provider.to = "shop",                                                             \
		.name.to = #event,                                                                 \
		.fields = { { fields, 0 }, count }                                                 \
	};                                                                                         \
	static struct state event = { .description = &event##_description };                       \
	__attribute__((                                                                            \
		used, section("side_event_description_ptr"))) static const void *event##_pointer = \
		&event##_description

EVENT(order, 0, 7);
EVENT(refund, 0, 1);
EVENT(newer, 1, 1);

void side_call(const struct state *state, const struct array *arguments);

__attribute__((noinline)) void side_call(const struct state *state, const struct array *arguments)
{
	__asm__ volatile("" : : "r"(state), "r"(arguments) : "memory");
}

static void fire(const struct state *state, int id)
{
	void (*volatile call)(const struct state *, const struct array *) = side_call;
	const struct argument arguments[] = {
		{ .integer = -id },
		{ .integer = 0 },
		{ .pointer = getenv("ITEM")
				     ?: id % 2 ? "tea"
					       : "rice" },
		{ .real = id + 0.5 },
		{ .integer = id % 2 },
		{ .integer = 0x1000 },
		{ .integer = id % 4 },
	};

	if (state->enabled)
		call(state, &(struct array){ { arguments, 0 }, 7 });
}

int main(int argc, char **argv)
{
	for (int id = 0; argc > 1 && id < strtol(argv[1], NULL, 10); id++) {
		fire(&order, id);
		if (id % 10 == 0)
			fire(&refund, id);
	}

	FILE *file = argc > 2 ? fopen(argv[2], "w") : NULL;

	while (file && !fseek(file, 0, SEEK_SET)) {
		fprintf(file, "%d\n", order.enabled != 0);
		fflush(file);
		usleep(10000);
	}
	return 0;
}
