# What the tests of perf.data, JIT code and containers share.
# shellcheck shell=bash

# perf keeps copies of binaries under $HOME, and prof looks there.
perf_record() { HOME=$TEST_DIR perf record -q -e cpu-clock -F 999 -o perf.data "$@"; }

make_perf_data() { /usr/bin/python3 "$BATS_TEST_DIRNAME/make_perf_data.py" "$@"; }

# count_in FUNCTION [OPTION...]: the number of samples that have that function on their stack.
count_in() { samples "map(select(names | index(\"$1\"))) | length" "${@:2}"; }

# callers_of FUNCTION [OPTION...]: the distinct names of the frames that call it.
callers_of() { samples "map(names | select(index(\"$1\")) | .[index(\"$1\") + 1]) | unique" "${@:2}"; }

warnings() { { must prof report --stdio "$@" >/dev/null; } 2>&1; }
