# What the tests of labels share. The workloads run for_acme, for_globex and for_nobody in turn.
# shellcheck shell=bash

# labels_hold KEY [ACME GLOBEX [NOBODY]]: no function has another's value of the label, and at least
# 99% of its samples have its own. The values are JSON. With LATE=1, unread samples are set aside
# that were taken before the first whose labels were read.
labels_hold() {
	local verdict
	verdict=$(samples "
		{acme: ${2:-\"acme\"}, globex: ${3:-\"globex\"}, nobody: ${4:-null}} as \$expected
		| map(.who = first(names[] | strings | capture(\"for_(?<who>acme|globex|nobody)\").who))
		| if ${LATE:-0} == 1 then .[(map(.labels_state != \"unread\") | index(true)):] else . end
		| group_by(.who) | map(\$expected[.[0].who] as \$own | {
			who: .[0].who, count: length,
			wrong: map(.labels[\"$1\"] | select(. != null and . != \$own)) | unique,
			right: share(.labels[\"$1\"] == \$own and .labels_state == \"complete\")})
		| if length == 3 and all(.count >= 20 and .wrong == [] and .right >= 99) then true else . end")
	same "$1 $verdict" "$1 true"
}

# labels_in FUNCTION FILTER: the distinct results of a jq filter on the samples in that function.
labels_in() { samples "map(select(any(names[]; . == \"$1\")) | $2) | unique"; }

# build_library NAME [FLAG...]: a workload as ./libwork.so, with ./linked and ./late to run it.
# COMPILER may name another than gcc.
build_library() {
	local name=$1 cc=("${COMPILER:-gcc}" "${WORKLOAD_FLAGS[@]}")
	shift
	"${cc[@]}" -DLIBRARY -shared -fPIC -o libwork.so "$WORKLOADS/labels/$name.c" "$@"
	# shellcheck disable=SC2016
	"${cc[@]}" -o linked "$WORKLOADS/labels/host.c" -L. -lwork -Wl,-rpath,'$ORIGIN'
	"${cc[@]}" -DLATE -o late "$WORKLOADS/labels/host.c"
}

# The compiler's flags for classic general dynamic, TLS descriptors and initial exec.
tls_models() {
	if [ "$(machine)" = aarch64 ]; then
		echo -mtls-dialect=trad -mtls-dialect=desc -ftls-model=initial-exec
	else
		echo -mtls-dialect=gnu -mtls-dialect=gnu2 -ftls-model=initial-exec
	fi
}
