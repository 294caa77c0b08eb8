"""Describes random profiles for compose.c, the same for the same seed.

Usage: generate.py pairs COUNT    writes old-N.txt, same-N.txt and slow-N.txt for each seed N
       generate.py stacks COUNT   prints that many distinct stacks, with labels
"""
import math
import random
import sys
from pathlib import Path

# The planted function has a tenth of the samples, beside 300 others that fall off as 1 / rank.
PLANTED = 5000
HARMONIC = sum(1 / rank for rank in range(1, 301))
MEANS = {f"other{rank}": 9 * PLANTED / HARMONIC / rank for rank in range(1, 301)}


def poisson(dice: random.Random, mean: float) -> int:
    """The arrivals of a random process, counted one by one."""
    count = -1
    while mean > 0:
        mean += math.log(1 - dice.random())
        count += 1
    return count


def profile(dice: random.Random, slowdown: float) -> str:
    means = {**MEANS, "planted": PLANTED * slowdown}
    return "".join(f"0\tcpu-clock\t{poisson(dice, mean)}\t1000000\tapi\tmain;{name}\n"
                   for name, mean in means.items())


def write_pairs(count: int) -> None:
    for seed in range(1, count + 1):
        dice = random.Random(seed)
        for name, slowdown in ("old", 1), ("same", 1), ("slow", 1.1):
            Path(f"{name}-{seed}.txt").write_text(profile(dice, slowdown))


def print_stacks(count: int) -> None:
    """Walks of 10 to 50 calls through 5,000 functions, each with a few callees of unequal heat."""
    dice = random.Random(1)
    callees = [[dice.randrange(5000) for _ in range(4)] for _ in range(5000)]
    seen: set[str] = set()
    while len(seen) < count:
        path = [0]
        for choice in dice.choices(range(4), [70, 20, 7, 3], k=dice.randint(10, 50)):
            path.append(callees[path[-1]][choice])
        stack = ";".join(f"service::Module{n % 40}::method{n}" for n in path)
        if stack not in seen:
            seen.add(stack)
            print(len(seen), "cpu-clock", 1 + int(dice.expovariate(0.3)), 1000000, "api", stack,
                  f"tenant=t{int(dice.expovariate(0.2))}", f"route=/r{dice.randrange(6)}", sep="\t")


if __name__ == "__main__":
    {"pairs": write_pairs, "stacks": print_stacks}[sys.argv[1]](int(sys.argv[2]))
