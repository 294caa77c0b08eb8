#!/usr/bin/env bats
# prof top on processes of the test's own. The whole machine is in tests/guest/.

load helpers
load markers
load screen

count_shown() { screen | sed -nE '2s/.*: ([0-9,]+) (sample|hit).*/\1/p' | tr -d ,; }
count_exceeds() { [ "$(count_shown)" -gt "$1" ] 2>/dev/null; }

@test "the live table has its header, and the command's output stays off it" {
	need_sampling
	build shop
	open_screen top -d 0.1 -- ./shop
	shows '^ prof top  ./shop +(overhead .*)?last .* prof [0-9.]+% CPU' 'samples, [0-9,.]+/s, [0-9.]+% whole stacks, 0 lost' \
		'shop +checksum'
	lacks_line 'is open'
	press o
	shows '^ \\x1b\[2Jshop is open'
	press q
	leaves 0
	shows 'shop is open'
}

@test "a pause holds the figures and loses nothing, and w saves what is shown" {
	need_sampling
	build shop
	open_screen top -d 0.1 -e cpu-clock -- ./shop
	shows sweep_floor 'shop +checksum'
	press T p
	shows 'PAUSED  all'
	hides Working
	held=$(count_shown)
	type_in $'w\r'
	shows "saved [0-9,]+ samples"
	same "$(report .samples)" "$held"
	same "$(stat -c %a prof.data)" 600
	between "$(report '100 * (.rows[] | select(.keys.sym == "checksum")).self / .period') - $(share_of 'shop +checksum')" -0.01 0.01
	contains "$(prof report 2>&1)" 'saved from prof top'
	type_in $'\\comm!=shop\r'
	shows 'Only comm!=shop'
	type_in $'w\r'
	shows saved
	same "$(report '[.rows[].keys.comm]' -s comm)" '["janitor掃除"]'
	same "$(report .samples -i prof.data.old)" "$held"
	type_in $'w\025my run\r'
	shows "-i 'my run'"
	type_in $'w\025missing/file\r'
	shows "not saved as 'missing/file'"
	press Escape
	hides Only
	same "$(count_shown)" "$held"
	press p
	eventually count_exceeds "$held"
	shows ' 0 lost'
}

@test "the window forgets, the totals do not, and z resets them" {
	need_sampling
	build shop
	start ./shop >/dev/null
	open_screen top -d 0.1 --window 0.3 -p "$PID"
	shows checksum
	kill -STOP "$PID"
	shows ': 0 samples' 'No recent samples'
	press T
	shows checksum
	press z
	shows ': 0 samples' 'Waiting for the first sample'
	kill -CONT "$PID"
	shows checksum
}

@test "the cursor stays with its row when the order changes" {
	need_sampling
	build shop
	cp shop first
	cp shop second
	mkfifo go
	open_screen top -d 0.1 -s comm --where 'comm~^(first|second)$' -- sh -c './first 10; read -r _ <go; ./second'
	shows '% .* first$'
	press Down
	echo >go
	shows '% .* second$' '^ comm=first +2/2$'
}

@test "when the command ends its totals stay, and its status is top's" {
	need_sampling
	build shop
	open_screen top -- sh -c './shop 10; exit 3'
	shows ENDED 'the command exited with status 3' checksum
	press Enter
	shows take_order
	press q
	leaves 3
	open_screen top --duration 0.3 --percent-limit 20 -- ./shop
	leaves 0
	shows '^# Totals' checksum
}

@test "large debug info is left unread until source lines are asked for" {
	need_sampling
	printf '.section .debug_info\n.zero 9000000\n.section .note.GNU-stack\n' >ballast.s
	build shop ballast.s
	open_screen top -d 0.1 -- ./shop
	shows 'shop +checksum' 'o [0-9]+ warning'
	press o
	shows 'the debug info of shop is large'
	press Escape
	type_in $'/checksum\ra'
	shows '%.*the long loop'
	press o
	hides 'is large'
}

@test "a terminal that takes no output costs no hits" {
	need_root
	build shop
	mkfifo go
	open_screen top -d 0.05 -e %shop:order@./shop -- sh -c 'read -r _ <go; ./shop 50; touch served'
	shows '0 hits'
	press C-s
	echo >go
	eventually test -e served
	lacks_line take_order
	press C-q
	shows ENDED ': 200 hits.* 0 lost'
}

@test "a marker's hits show by function, by caller and by argument" {
	need_root
	build shop
	open_screen top -e '%shop:order(tenant=arg1:str)' -- ./shop 25
	shows ENDED '%shop:order: 100 hits' 'Hits +Hits/s' '100.00% +100 +[0-9,.]+ +shop +take_order'
	press Enter
	shows '75.00% +75 .* price_order' '25.00% +25 .* ship_order'
	press l
	shows '▾ tenant' '75.00% +75 .*█ *.* acme' '25.00% +25 .* globex'
	press Down Enter
	shows '^ Only label:tenant=globex +25.0% of the hits' ': 25 hits' ship_order
	hides price_order
	press Escape
	shows acme ': 100 hits'
}

@test "Enter on a label's value narrows the CPU time of every view to it" {
	need_root
	build shop
	open_screen top --set-label '%shop:order(tenant=arg1:str)' --label site=lab -- ./shop 100
	shows ENDED
	press l
	shows '▾ site' '100.00% .*█ .* lab$' '▾ tenant' acme globex '\(none\)'
	between "$(share_of acme) / $(share_of globex)" 2 4.5
	type_in $'/globex\r\r'
	shows '^ Only label:tenant=globex' ship_order
	press F
	shows '^.{0,20}▏ship_order'
	press 1 Escape Escape /
	type_in $'none\r\r'
	shows '^ Only !label:tenant' 'shop +sweep_floor'
	lacks_line checksum
}

@test "Python's function returns show by function name" {
	need_root
	open_screen top -e '%python:function__return(name=arg2:str)' --call-graph none -s label:name -- \
		/usr/bin/python3 -c $'def often(): pass\ndef seldom(): pass\nfor i in range(7000): often()\nfor i in range(3000): seldom()'
	shows ENDED '% +7,000 .* often$' '% +3,000 .* seldom$'
}

@test "every way out removes the probe and leaves the target running" {
	need_root
	build shop
	start ./shop >/dev/null
	for way in q C-c TERM hangup; do
		open_screen top -d 0.1 -e %shop:order -p "$PID"
		shows take_order
		has_probes "$PROF_PID"
		case $way in
		TERM) kill -TERM "$PROF_PID" ;;
		hangup) term kill-session -t "$SCREEN" ;;
		*) press "$way" ;;
		esac
		[ "$way" = hangup ] || leaves 0
		eventually is_gone "$PROF_PID"
		same "$way $(probes_of "$PROF_PID")" "$way 0"
	done
	run ! is_gone "$PID"
}

@test "without a terminal it prints a table each interval, and then the totals" {
	need_root
	build shop
	run -0 prof top -d 0.05 -e '%shop:order(tenant=arg1:str)' -s label:tenant -- ./shop 60
	at_least "$(grep -c '^# At ' <<<"$output")" 2
	totals=${output#*# Totals}
	contains "$totals" ' hits/s'
	same "$(awk '/acme|globex/ { print $1, $2, $NF }' <<<"$totals" | xargs)" '75.00% 180 acme 25.00% 60 globex'
	lacks "$totals" $'\e'
}

@test "totals stay exact while thousands of label values come and go" {
	need_root
	build churn
	run -0 prof top -d 0.01 -m 32M --call-graph none -e '%churn:request(id=arg1,kind=arg2:str)' \
		-s label:kind,label:id -- ./churn 40000
	totals=${output#*# Totals}
	contains "$totals" ': 40,000 samples, 0 lost'
	grep -qE '^ *50.00% +20,000 +steady +0$' <<<"$totals"
	grep -qE '% +[0-9,]+ +passing +\(other\)$' <<<"$totals"
}

@test "a reader that leaves ends it quietly" {
	need_sampling
	build shop
	start ./shop >/dev/null
	prof top -d 0.05 -p "$PID" 2>errors | head -n 1 >/dev/null
	same "${PIPESTATUS[0]} $(<errors)" '0 '
}

@test "mistakes get one line with the remedy" {
	need_sampling
	refuses 2 'not a time from 10ms' top -d 0 -- true
	refuses 2 'give --time as' top --time 10%,20% -- true
	refuses 2 'add it with -e' top --only-event nothing -- true
	open_screen top -- ./absent
	leaves 1
	shows "cannot run './absent'"
}
