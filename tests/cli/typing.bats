#!/usr/bin/env bats
# What people type: perf's flags and commands, units, odd paths and locales, and the Tab key.
# shellcheck disable=SC2016 # the completed shell expands them
load helpers
load record

teardown_more() { [ ! -S tmux ] || tmux -S tmux kill-server; }

threads() { samples 'map(.comm) | unique | join(" ")' "$@"; }

# completions WORD...: on one line, with the kind first.
completions() { must prof --complete "$@" | xargs; }

@test "every flag of perf 6.1 works, or is named as perf's with what to use instead" {
	[[ $(perf --version 2>/dev/null) == *" 6.1."* ]] || skip "needs perf 6.1, whose flags the table has"
	local command flag said count=0
	for command in record top report script annotate diff list; do
		for flag in $(perf "$command" -h 2>&1 | sed -nE 's/^ {4,8}((-[[:alpha:]])(, | ))?(--[[:alnum:]_-]+)?.*/\2 \4/p'); do
			# The help comes before anything could be run, unless it is taken for a value.
			said=$(prof "$command" "$flag" --help --help 2>&1) || true
			lacks "$said" "unknown option"
			count=$((count + 1))
		done
	done
	at_least $count 400
}

@test "a flag or command that we lack gets one line with the nearest equivalent" {
	refuses 2 "prof lacks perf's -b (--branch-any); prof reads no branch records" record -gb true
	refuses 2 "prof lacks perf's --per-core; counts are totals" stat --per-core -a
	refuses 2 "prof lacks perf's command 'probe'; nothing needs adding" probe --add x
	refuses 2 "hardware traces need perf itself" record -e intel_pt//u true
	refuses 2 "prof export --format folded" report -g folded,0.5
	refuses 2 "prof lacks perf's 'parent' in --sort" report -s sym,parent
	refuses 2 "unknown option '--branch-any'" report --branch-any
	refuses 2 "--comms needs a value" report --comms
}

@test "perf's filters choose the same samples here" {
	weighted
	same "$(threads --comms api,loader)" "api loader"
	same "$(threads -c a.i,worker)" worker
	same "$(threads --pid 10)" "api worker"
	same "$(threads --tid=11,20)" "loader worker"
	same "$(threads -C 1-3)" worker
	same "$(threads -S heavy,none)" worker
	same "$(threads --dsos '[made up],other' -S light)" "api loader"
	same "$(must prof report -n -f --inline --stdio --sort=overhead,symbol --no-children -g none)" "$(prof report -s sym --no-children)"
}

@test "list takes a pattern of tracepoints, as perf's does" {
	need_root
	same "$(prof list 'sched:sched_s[w]*ch')" sched:sched_switch
	same "$(prof list 'sched:*' --format json | jq -c '[.events[].name | split(":")[0]] | unique')" '["sched"]'
	refuses 1 "no tracepoint matches 'no:such*'" list 'no:such*'
}

@test "perf's flags for what is always done, units, spaces and any locale work together" {
	need_sampling
	workload split
	mkdir 'a folder'
	mv split 'a folder/the program'
	localedef -i de_DE -f ISO-8859-1 ./de
	export LOCPATH=$PWD
	same "$(LC_ALL=de /usr/bin/printf %.1f 1)" 1,0
	LC_ALL=de prof record -z -BN -T --sample-cpu -e cpu-clock -F 1.5k --duration 1m30.5s -o 'a folder/the file' 'a folder/the program' 100
	contains "$(prof report 'a folder/the file')" "1,500 Hz"
	same "$(samples 'map(.stack[] | select(.function == "main") | .module) | unique[]' 'a folder/the file')" "$PWD/a folder/the program"
	for locale in de C no_SUCH.locale; do
		same "$(must env LC_ALL=$locale "$PROF" report --format csv --percent-limit 0.5 'a folder/the file')" \
			"$(prof report --format csv --percent-limit 0.5 'a folder/the file')"
	done
}

@test "completion knows commands, options, their values and where a command starts" {
	same "$(completions re)" "words record report"
	same "$(completions help doc)" "words doctor"
	same "$(completions help mar)" "words markers"
	same "$(completions help li)" "words list limits"
	same "$(completions mar)" words
	same "$(completions record --dur)" "words --duration"
	same "$(completions record --call-graph '')" "words dwarf fp none"
	same "$(completions record --unwind=l)" "words --unwind=live --unwind=later"
	same "$(completions report --unwinder '')" "words libdw libunwind"
	same "$(completions script --format '')" "words text json"
	same "$(completions report -s comm,s)" "words comm,sym comm,srcline comm,srcfile"
	same "$(completions record -ge cpu-clock,page-f)" "words cpu-clock,page-faults"
	same "$(completions list '')" "words sw hw tracepoint sdt func"
	same "$(completions list sdt '') $(completions record -o '') $(completions top -p '')" "files files pids"
	same "$(completions record -F 99 ls -)" "command 4"
	same "$(completions record -- -)" "command 3"
}

@test "a marker whose name a shell would act on is not offered" {
	build markers/guarded
	prof sdt --scan guarded
	same "$(completions top --span %)" "words %guard:tick"
	sed 's/tick\x00/$(x)\x00/g' guarded >odd
	prof sdt --scan odd
	contains "$(prof list sdt)" '%guard:$(x)'
	same "$(completions top --span %)" "words %guard:tick"
}

has_line() { tmux -S tmux capture-pane -p | grep -qxF -- "$1"; }

# completes TYPED RESULT: Tab turns the one into the other.
completes() {
	tmux -S tmux send-keys C-u "$1" Tab
	eventually has_line "> $2" || { tmux -S tmux capture-pane -p && false; }
}

presses_tab_in() {
	build markers/guarded
	prof sdt --scan guarded
	touch 'my recording'
	PATH=${PROF%/*}:$PATH HOME=$PWD tmux -S tmux -f /dev/null new-session -d -x 150 "$@"
	eventually has_line '>'
	completes 'prof reco' 'prof record'
	completes 'prof record -e %guard:t' 'prof record -e %guard:tick'
	completes 'prof top --event=cs,sdt_g' 'prof top --event=cs,sdt_guard:tick'
	completes 'prof report --sort=label:a,sy' 'prof report --sort=label:a,sym'
	completes 'prof report -i my' 'prof report -i my\ recording'
	completes 'prof record -F 99 -- ./gua' 'prof record -F 99 -- ./guarded'
	completes 'prof record sha256s' 'prof record sha256sum'
}

@test "Tab completes in bash" {
	printf 'PS1="> "; source %q\n' "$ROOT/cmd/install/prof.bash" >rc
	presses_tab_in bash --noprofile --rcfile rc
}

@test "Tab completes in zsh" {
	install -D -m 644 "$ROOT/cmd/install/prof.zsh" functions/_prof
	echo 'fpath+=(~/functions); autoload -U compinit; compinit -u -D; bindkey -e; PS1="> "' >.zshrc
	presses_tab_in zsh -d
}

@test "an empty name, as from an unset shell variable, is refused" {
	weighted
	refuses 2 "the value of --only-event is empty; write --only-event NAME" report --only-event ''
	refuses 2 "the value of --output is empty" diff prof.data prof.data --output=
	refuses 2 "the value of --output is empty" record -o '' true
}

@test "of --children and --no-children, the last counts" {
	weighted
	same "$(must prof report --no-children --children)" "$(prof report --children)"
	same "$(prof diff prof.data prof.data --children --no-children --format json | jq -r .of)" self
}
