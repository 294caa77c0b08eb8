#include "lib/query/asm/loops.h"

#include "lib/base/map.h"
#include "lib/base/text.h"

enum {
	LANES = 4,
	LONGEST_LOOP = 2000, /* in lines; no screen could show a longer one */
};

enum stroke {
	BLANK,
	PASSING,
	HEAD,
	TAIL,
	MIDDLE_TAIL, /* one of several jumps to one head */
};

struct loop {
	uint64_t length;
	size_t head;
};

typedef uint8_t lane_strokes[LANES];

/* Short loops come first, and so get the lanes next to the code. */
static void place(lane_strokes *strokes, const struct annotation_line *lines, struct loop loop)
{
	size_t tail = loop.head + loop.length;

	for (size_t lane = 0; lane < LANES; lane++) {
		size_t at = loop.head;

		while (at <= tail && !strokes[at][lane])
			at++;
		if (at <= tail)
			continue;
		for (at = loop.head; at <= tail; at++)
			strokes[at][lane] =
				lines[at].jumps_to == lines[loop.head].addr ? MIDDLE_TAIL : PASSING;
		strokes[tail][lane] = TAIL;
		strokes[loop.head][lane] = HEAD;
		return;
	}
}

static char *draw(const lane_strokes strokes, size_t lanes)
{
	static const char *const glyphs[2][6] = { { " ", "|", ",", "`", "+", "-" },
						  { " ", "│", "┌", "└", "├", "─" } };
	const char *const *glyph = glyphs[text_is_utf8()];
	SCOPED(buffer_release) struct buffer margin = { 0 };
	bool turns = false, is_head = false;

	for (size_t lane = lanes; lane--;) {
		buffer_add_text(&margin, glyph[!strokes[lane] && turns ? 5 : strokes[lane]]);
		turns |= strokes[lane] > PASSING;
		is_head |= strokes[lane] == HEAD;
	}
	if (lanes)
		buffer_add_text(&margin, is_head ? ">" : turns ? glyph[5] : " ");
	return xstrdup(buffer_text(&margin));
}

void loops_draw(struct annotation_line *lines, size_t count)
{
	SCOPED(drop_memory) lane_strokes *strokes = xcalloc(count + 1, sizeof(*strokes));
	SCOPED(map_release) struct map positions = { 0 }, tails = { 0 };
	SCOPED(drop_vec) VEC(struct loop) loops = { 0 };
	size_t lanes = 0;

	for (size_t i = 0; i < count; i++) {
		if (lines[i].kind != LINE_INSTRUCTION)
			continue;
		map_put(&positions, lines[i].addr, i + 1);

		uint64_t head = lines[i].jumps_to ? map_get(&positions, lines[i].jumps_to) : 0;

		if (head && i + 1 - head < LONGEST_LOOP)
			map_put(&tails, head, i + 1);
	}
	for (size_t head = 1; head <= count; head++)
		if (map_get(&tails, head))
			vec_push(&loops, (struct loop){ map_get(&tails, head) - head, head - 1 });
	vec_sort_by_key(&loops);
	vec_for(loop, &loops)
		place(strokes, lines, *loop);
	for (size_t i = 0; i < count; i++)
		for (size_t lane = lanes; lane < LANES; lane++)
			lanes = strokes[i][lane] ? lane + 1 : lanes;
	for (size_t i = 0; i < count; i++)
		lines[i].margin = draw(strokes[i], lanes);
}
