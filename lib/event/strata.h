/*
 * Stratified sampling of hits, for BPF and for the recorder alike.
 *
 * Taking every Nth hit locks on to one of several sites that take turns. Instead, the hits' weights
 * are laid end to end and cut into strata, and one point of each stratum is chosen at random. The
 * hit that covers the point is kept, and stands for the whole stratum. So every unit of weight has
 * the same chance, and the total is right to within one stratum.
 *
 * Without weights, a stratum is N hits long. Otherwise its length follows the traffic, so that
 * about one hit in N is kept, or a given number each second. A length depends only on earlier
 * hits, never on the random point, so the estimate stays unbiased.
 */
#pragma once

#include <linux/types.h>

struct strata_rate {
	__u64 interval; /* hits, or nanoseconds, between samples; below 2^52 */
	__u32 is_time;	/* `interval` is in nanoseconds */
	__u32 is_weighted;
};

/* Zeroed means that no hit has come. */
struct strata {
	__u64 next_length;
	__u64 length, used, point;    /* of the present stratum */
	__u64 hits, weight, start_ns; /* since the stratum began */
	__u64 seed;
};

#define STRATA_MAX (1ULL << 52)

/*
 * Starts a stratum of which the current hit covers the first `used` units. Returns the stratum's
 * length if the hit covers its random point, and else 0.
 */
static inline __attribute__((always_inline)) __u64 strata_begin(struct strata *s, __u64 used,
								__u64 now_ns)
{
	/* SplitMix64 */
	__u64 random = s->seed += 0x9e3779b97f4a7c15;
	random = (random ^ random >> 30) * 0xbf58476d1ce4e5b9;
	random = (random ^ random >> 27) * 0x94d049bb133111eb;

	__u64 length = (s->next_length > used ? s->next_length : used) ?: 1;
	*s = (struct strata){ s->next_length, length, used, (random ^ random >> 31) % length, 0, 0,
			      now_ns,	      s->seed };
	return s->point < used ? length : 0;
}

/* Returns the period to record for the hit, or 0 if the hit is to be dropped. */
static inline __attribute__((always_inline)) __u64
strata_take(struct strata *s, const struct strata_rate *rate, __u64 weight, __u64 now_ns)
{
	int adapts = rate->is_time || rate->is_weighted;

	if (!adapts || !s->next_length)
		s->next_length = adapts ? 1 : rate->interval;
	if (!s->length) {
		s->seed = now_ns;
		strata_begin(s, 0, now_ns);
	}
	s->hits++;
	if (s->weight < STRATA_MAX)
		s->weight += weight;

	/* A hit as heavy as a stratum is kept as it is. If many are, the strata are too short. */
	if (rate->is_weighted && weight >= s->next_length) {
		if (s->next_length < STRATA_MAX)
			s->next_length += s->next_length / 4 + 1;
		return weight;
	}

	__u64 progress = rate->is_time ? now_ns - s->start_ns : s->hits, room = s->length - s->used;
	__u64 period = s->point >= s->used && s->point - s->used < weight ? s->length : 0;
	int is_overdue = adapts && progress >= 4 * rate->interval;

	if (weight < room && !is_overdue) {
		s->used += weight;
		return period;
	}
	if (adapts) {
		/*
		 * Scale the length by 5/4 if the stratum filled at once, falling to 1/4 if it is
		 * overdue.
		 */
		__u64 scale =
			5 * 256ULL - (is_overdue ? 4 * 256ULL : progress * 256 / rate->interval);
		__u64 length = (s->next_length * scale + (scale > 1024 ? 1023 : 0)) / 1024;

		/* The weights may have dropped so far that a quarter is still too long. */
		if (is_overdue && length > s->weight / 4)
			length = s->weight / 4;
		s->next_length = !length ? 1 : length < STRATA_MAX ? length : STRATA_MAX;
	}
	return period + strata_begin(s, weight > room ? weight - room : 0, now_ns);
}
