# What Pyroscope, with its default limits, requires of the Samples that otlp_read.py prints.

# The labels of the series that a Sample goes to. Pyroscope adds four more.
def series: .resource + (.attributes | del(.trace_id, .span_id));

def broken(condition; $rule): if condition then $rule else empty end;

def sample_faults:
	(.profile_type | split(":")) as $types
	| (.profile_type == "off_cpu:nanoseconds") as $is_off_cpu
	| broken(.value_count > 1 and ($is_off_cpu | not); "only time off the CPU may list values"),
	broken(($types | length) != 4 and ($is_off_cpu | not); "a profile needs a period type"),
	broken(any($types[]; test("^[A-Za-z_][A-Za-z0-9_]*$") | not); "a type is not an identifier"),
	broken(any(.values[]; . < 0); "a value is negative"),
	broken((.stack | length) > 1000; "a stack would lose its leaf"),
	broken((series | length) + 4 > 30; "a series has too many labels"),
	broken(any(series | keys[]; . == "" or utf8bytelength > 1024); "a label name is empty or too long"),
	broken(any(series[] | strings; utf8bytelength > 2048); "a label value is too long");

# With label sanitization on, it also requires this of names, which only compact detail ensures.
def has_plain_names: all(.[].attributes | keys[]; test("^[A-Za-z_.][A-Za-z0-9_.]*$"));

# Every rule that an array of Samples breaks.
def pyroscope_faults: [
	broken(length == 0; "there are no samples"),
	(.[] | sample_faults),
	broken(any(group_by(.profile_number)[]; length > 16000); "a profile has too many samples")
] | unique;
