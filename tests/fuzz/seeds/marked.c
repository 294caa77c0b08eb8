/* A small library with markers, each kind of label, and a call through the PLT. */
#include <prof/labels.h>
#include <sys/sdt.h>

PROF_DEFINE_ENUM(phase, "idle", "run");
PROF_DEFINE_STR(tenant);

const uint32_t custom_labels_abi_version = 1;
__thread void *custom_labels_current_set, *otel_thread_ctx_v1;
__thread uint32_t shard;
static volatile long counter;

struct node {
	struct {
		const char *data;
		unsigned int len;
	} next;
	int flag : 3;
};

void elsewhere(void *first, void *second, uint32_t third);
void entry(const long *numbers, signed char index, const struct node *node);

void entry(const long *numbers, signed char index, const struct node *node)
{
	PROF_SCOPE_INT("index", index);
	PROF_SET(phase, 1);
	DTRACE_PROBE4(seed, first, *numbers, numbers[index], index, -1);
	DTRACE_PROBE2(seed, second, counter, numbers[3]);
	elsewhere(custom_labels_current_set, otel_thread_ctx_v1, shard + node->flag);
}
