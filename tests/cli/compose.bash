# Recordings with exact figures.
# shellcheck shell=bash

# compose FILE [HOST [CLOCK_S [WALL_S]]]: writes the recording that standard input describes, as
# in compose.c but with | between the fields.
compose() {
	local file=$1
	shift
	tr '|' '\t' | "$PROGRAMS/compose" "$@" >"$file"
}
