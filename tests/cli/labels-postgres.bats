#!/usr/bin/env bats
# An unmodified PostgreSQL, by statement.

load helpers

PG=/usr/lib/postgresql/15/bin
PLANTED="select sum(length(md5(repeat(?) || n))) from generate_series(?) n where n not in (?);"

start_postgres() {
	need_root
	[ -x "$PG/postgres" ] || skip "needs Debian's postgresql-15"
	export PGHOST=$PWD PGUSER=tester PGDATABASE=postgres
	as_user "$PG/initdb" -D data -U tester -A trust --no-sync >/dev/null
	as_user "$PG/pg_ctl" -D data -l log -w -o "-k $PWD -h '' -c fsync=off -c jit=off" start >/dev/null 3>&-
	POSTMASTER=$(head -n 1 data/postmaster.pid)
}

teardown_more() {
	[ -z "${POSTMASTER:-}" ] || as_user "$PG/pg_ctl" -D data -m immediate stop >/dev/null
}

# recording OPTION... -- COMMAND...
recording() { prof record --tree "$POSTMASTER" "$@" >/dev/null; }

BY_MARKER=(--set-label '%postgresql:statement__status(query=arg1:str)')

write_scripts() {
	cat >planted.sql <<-'END'
		\set length random(100, 200)
		\set skipped random(1, 1000)
		select sum(length(md5(repeat('x', :length) || n))) from generate_series(1, 3000) n where n not in (:skipped, 5, 6);
	END
	printf '\\set n random(1, 100000)\nselect :n + count(*) from pg_class where relpages > :n;\n' >cheap.sql
}

@test "a deliberately slow statement ranks first as one row, in every protocol and with reconnects" {
	start_postgres
	write_scripts
	for mode in "-M simple" "-M extended" "-M prepared" "-M simple -C"; do
		# shellcheck disable=SC2086
		recording "${BY_MARKER[@]}" -- "$PG/pgbench" -n -c 4 -t 120 $mode -f planted.sql@1 -f cheap.sql@2
		first=$(report 'first(.rows[].keys[] | strings)' -s label:query --fold-literals label:query)
		if [[ $mode == *simple* ]]; then
			same "$mode $first" "$mode $PLANTED"
			at_least "$(report '.rows | length' -s label:query --where label:query~md5)" 20
		else
			contains "$first" 'select sum(length(md5('
		fi
		same "$(report '.rows | length' -s label:query --fold-literals label:query --where label:query~md5)" 1
		at_least "$(samples 'length' --where stack=md5_text)" 30
		at_least "$(samples 'share(.labels.query // "" | contains("md5"))' --where stack=md5_text)" 95
	done
}

@test "a failed statement's label does not stay on later samples" {
	start_postgres
	{
		echo 'select 1 / 0;'
		# So long that the server is sampled while reading it, before its label is set.
		for _ in 1 2 3; do printf "select length('%s');\nselect 1 / 0;\n" "$(head -c 20000000 /dev/zero | tr '\0' x)"; done
	} >failing.sql
	recording "${BY_MARKER[@]}" -- "$PG/psql" -q -f failing.sql 2>/dev/null
	at_least "$(samples length --where stack=pq_getmessage)" 5
	same "$(samples 'map(.labels) | unique' --where stack=pq_getmessage)" '[{}]'
}

@test "the server's own variable is a label too, in backends that come and go" {
	start_postgres
	write_scripts
	recording --var-label query=debug_query_string:str -- "$PG/pgbench" -n -c 4 -t 60 -C -f planted.sql
	at_least "$(samples 'share(.labels.query // "" | contains("md5"))' --where stack=md5_text)" 95
}

@test "the tally of transactions has each commit and each abort" {
	start_postgres
	{
		for _ in {1..40}; do echo 'begin; select 1; commit;'; done
		for _ in {1..7}; do echo 'begin; select 1; rollback;'; done
		for _ in {1..5}; do echo 'select 1 / 0;'; done
	} >known.sql
	recording --set-label '%postgresql:query__start(query=arg1:str)' --span %postgresql:transaction__start \
		--until %postgresql:transaction__commit --until %postgresql:transaction__abort -- "$PG/psql" -q -f known.sql 2>/dev/null
	# The server's own transactions, as for a new connection, come with no query.
	same "$(prof tally --format json --where label:query -s label:until | jq -c '[.events[0].rows[] | [.keys[], .calls]] | sort')" \
		'[["%postgresql:transaction__abort",12],["%postgresql:transaction__commit",40]]'
}
