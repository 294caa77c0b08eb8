#!/usr/bin/env bats
# The browser on a recording, driven through a real terminal.

load helpers
load compose
load screen

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	can_sample || return 0 # bats cannot skip from here
	build shop
	prof record -q -F 2000 -e cpu-clock,task-clock -o shop.data -- ./shop 80 >/dev/null
}

browse() {
	need_sampling
	open_screen report -i "$BATS_FILE_TMPDIR/shop.data"
	shows 'prof report' 'whole stacks'
}

# In a real run, one sample in puts() can add a box to the flame graph, and more levels than fit.
browse_composed() {
	local to_main='_start;__libc_start_main;__libc_start_call_main;main'
	compose prof.data <<-END
		1|cpu-clock|66|1000000|shop|$to_main;price_order;take_order;checksum
		2|cpu-clock|22|1000000|shop|$to_main;ship_order;take_order;checksum
		3|cpu-clock|2|1000000|shop|$to_main
		4|cpu-clock|10|1000000|janitor掃除|clone3;start_thread;janitor;sweep_floor
	END
	open_screen report
	shows 'prof report' 'whole stacks'
}

# top_functions COUNT: the names in the first rows of the table.
top_functions() { screen | awk '/%/ && NR > 4 { print $NF }' | head -n "$1" | xargs; }

@test "a terminal gets the browser, with the figures of the text report" {
	browse
	shows 'cpu-clock.* \(1 of 2\)' '0 lost' 'Self +Total .*Module +Function'
	same "$(share_of 'shop +checksum')" \
		"$(prof report -i "$BATS_FILE_TMPDIR/shop.data" | awk '/checksum/ { print $1; exit }' | tr -d %)"
	press Tab
	shows 'task-clock.* \(2 of 2\)' checksum
	press p
	shows 'that key is for prof top'
	press q
	leaves 0
}

@test "callers and callees open and close, and lead to the source" {
	browse
	press Enter
	shows 'who calls it' '▾ take_order' '▾ price_order' '│ main' ' ship_order'
	between "$(share_of price_order) / $(share_of ship_order)" 2 4.5
	press Down Left
	shows '▸ take_order'
	hides price_order
	press Right Down C
	shows 'what it calls' '▾ price_order' '▾ take_order' checksum
	hides ship_order
	press Down Down a
	shows 'shop\.c$' '%.*the long loop' '%.*the short loop'
	between "$(share_of 'long loop') / $(share_of 'short loop')" 2 4.5
	press Escape
	shows 'what it calls'
	press Escape Escape
	shows 'Module +Function'
}

@test "Enter on a thread or a module filters every view, and Esc steps back out" {
	browse
	press t / j a n Enter Enter
	shows '^ Only tid=[0-9]+ janitor掃除 .*% of the samples' sweep_floor
	hides checksum
	press F
	shows '▏janitor掃除' '▏sweep_floor'
	hides take_order
	press d
	shows 'Total +Module$' '% .* shop$'
	press Enter
	shows 'janitor掃除, dso=shop' '(100|9[0-9])\.[0-9]+% .* sweep_floor'
	press Escape Escape Escape
	shows 'Process and thread'
	hides Only
}

@test "Enter on (unread) or on (none) keeps just that row's samples" {
	"$PROGRAMS/varied" >prof.data
	open_screen report -s label:shard
	shows '\(unread\)' '\(none\)'
	press Enter
	shows '^ Only labels_state=unread, !label:shard' '100\.00% .* deep'
	press Escape End Enter
	shows '^ Only labels_state!=unread, !label:shard' '100\.00% .* f<a'
}

@test "stacks with too many frames for a tree still have a table" {
	"$PROGRAMS/oversized" ladder 131072 >prof.data
	open_screen report
	shows 'Module +Function'
	press c
	shows 'too many frames for a tree'
	press Escape
	shows 'Module +Function'
	press F
	shows 'too many frames for a tree'
	press q
	leaves 0
}

@test "the flame graph is walked, zoomed and searched" {
	browse_composed
	press F
	shows '^▏all' '▏price_order +▏ship_order' '100.00% total, 0.00% self  all'
	press Down Down Down Down Down Down
	shows 'self  price_order'
	press Right Enter
	shows 'self  ship_order' '^▏ship_order$' '^▏checksum'
	hides price_order
	press Escape
	shows '▏price_order[ ▏]+ship_order'
	type_in $'/sweep\r'
	shows '/sweep .* self  sweep_floor'
}

# The figures are composed. In a real run, main's total ties with checksum's whenever no sample falls
# between two orders, and a kernel function that happens to be sampled may match the search.
@test "search, sort, grouping, conditions and help" {
	compose prof.data <<-END
		1|cpu-clock|60|1000000|shop|main;price_order;take_order;checksum
		2|cpu-clock|20|1000000|shop|main;ship_order;take_order;checksum
		3|cpu-clock|5|1000000|shop|main;take_order
		4|cpu-clock|5|1000000|shop|main
		5|cpu-clock|10|1000000|janitor掃除|janitor;sweep_floor
	END
	open_screen report
	shows '▾Self' 'q quit'
	same "$(top_functions 2)" "checksum sweep_floor"
	type_in /_ord
	shows take_order ship_order '1/3$'
	hides checksum
	type_in zz
	shows 'Nothing matches'
	press Escape s
	shows '▾Total' 'sorted by total'
	same "$(top_functions 5)" "main take_order checksum price_order ship_order"
	press g
	shows 'Command +Module +Function'
	press G C-u
	type_in $'pdi\r'
	shows "unknown key 'pdi'; did you mean 'pid'"
	press G C-u
	type_in $'comm\r'
	shows 'Command$' '% .* janitor掃除$'
	type_in $'\\stack=ship_order\r'
	shows '^ Only stack=ship_order' '100.00% .* shop$'
	press '?'
	shows 'Esc Backspace +step back'
	press End
	shows 'q F10 +quit'
	lacks_line 'pause the screen'
}

@test "the mouse selects and scrolls, and any size of screen works" {
	BEFORE='export TERM=xterm' browse_composed
	type_in $'\e[<65;5;8M'
	shows ' 4/[0-9]+$'
	type_in $'\e[<0;5;6M\e[<0;5;6m'
	shows ' 2/[0-9]+$'
	type_in $'\e[<0;48;3M\e[<0;48;3m'
	shows '^▏all'
	press 1
	term resize-window -t "$SCREEN" -x 140 -y 40
	shows 'Total +Self time'
	screen | sed -n 40p | grep -q '? help'
	term resize-window -t "$SCREEN" -x 10 -y 3
	shows '^Too small'
	term resize-window -t "$SCREEN" -x 34 -y 9
	for view in 2 3 4 5 6 7 8 o h 1; do press "$view" End Home; done
	shows 'Self +Total' '88.00% .* check'
}

@test "colour goes with NO_COLOR, and all but ASCII with a C locale" {
	local color=$'\e\\[[0-9;]*[34][0-8][;m]'
	browse_composed
	screen_in_color | grep -qE "$color"
	BEFORE='export NO_COLOR=1 LC_ALL=C' browse_composed
	for step in '1 ####' '2 - take_order' '5 \[price_order +\]\[ship_order' '7 janitor\\u6383\\u9664'; do
		press "${step%% *}"
		shows "${step#* }"
		same "$(screen_in_color | grep -cE "$color")" 0
		same "$(screen | LC_ALL=C tr -d ' -~\n')" ''
	done
}

@test "a long C++ name loses its template arguments, not its own name" {
	need_sampling
	build longname
	prof record -q -- ./longname
	open_screen report
	shows '%.* longname +.*warehouse::shelf<…>::count_stock(<…>)?\(…\)'
}

@test "the terminal is restored after any signal" {
	for signal in INT:130 TERM:143 QUIT:131 ABRT:134; do
		BEFORE='ulimit -c 0' browse
		kill -"${signal%:*}" "$PROF_PID"
		leaves "${signal#*:}"
	done
}

@test "a piped recording is browsed too, and text is printed when asked for or needed" {
	need_sampling
	local data=$BATS_FILE_TMPDIR/shop.data
	BEFORE="exec < <(cat $data)" open_screen report -i - --callers
	shows 'who calls it' take_order
	open_screen report -i "$data" --stdio --percent-limit 50
	shows '^# cpu-clock'
	BEFORE='export TERM=dumb' open_screen report -i "$data" --percent-limit 50
	shows '^# cpu-clock'
	refuses 2 'not a terminal; use --stdio' report -i "$data" --tui
	refuses 2 'choose one' report -i "$data" --tui --format json
}
