#include "cmd/help/guides.h"

/* Each guide is a form feed, its topic, a tab, its summary, a newline and its text. */
__asm__(".pushsection .rodata\n"
	".globl guides_text\n"
	"guides_text:\n"
	".incbin \"" GUIDES_TEXT "\"\n"
	".byte 0\n"
	".popsection");
extern __attribute__((visibility("hidden"))) const char guides_text[];

static int compare_topics(const void *left, const void *right)
{
	const struct guide *a = left, *b = right;

	return strcmp(a->topic, b->topic);
}

void guides_init(struct guides *guides)
{
	*guides = (struct guides){ .storage = xstrdup(guides_text) };
	char *rest = guides->storage;

	strsep(&rest, "\f");
	while (rest) {
		struct guide *guide = vec_add(&guides->list);

		guide->topic = strsep(&rest, "\t");
		guide->summary = strsep(&rest, "\n");
		guide->text = strsep(&rest, "\f");
	}
	vec_sort(&guides->list, compare_topics);
}

void guides_release(struct guides *guides)
{
	vec_release(&guides->list);
	free(MOVE(guides->storage));
}

const struct guide *guides_find(const struct guides *guides, const char *topic)
{
	vec_for(guide, &guides->list)
		if (!strcmp(guide->topic, topic))
			return guide;
	return NULL;
}
