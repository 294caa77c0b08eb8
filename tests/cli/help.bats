#!/usr/bin/env bats
# The help of every command, and its agreement with the manual.
# shellcheck disable=SC2016 # the backticks are AsciiDoc's
load helpers
load record

commands() { prof --help | awk '/^Commands:/ { on = 1; next } !NF { on = 0 } on { print $1 }'; }

topics() { prof help | awk '/^Topics:/ { on = 1; next } !NF { on = 0 } on { print $1 }'; }

# Both print a line for each option: "-o --output", or "--stats".
helped_options() {
	prof "$1" --help | sed -nE 's/^  (-[[:alnum:]]), (--[a-z0-9-]+).*/\1 \2/p; s/^      (--[a-z0-9-]+).*/\1/p' |
		grep -vx -- '-h --help' | sort -u
}

documented_options() {
	asciidoctor --failure-level WARN -o - "$ROOT/Documentation/prof-$1.adoc" |
		sed -nE '/^<dt /{ s/<[^>]*>//g; s/^(-[[:alnum:]]), (--[a-z0-9-]+).*/\1 \2/p; s/^(--[a-z0-9-]+).*/\1/p; }' |
		grep -vx -- '-h --help' | sort -u
}

@test "every command's help lists the same options as its man page" {
	local command differ=0
	at_least "$(commands | wc -l)" 4
	at_least "$(helped_options record | wc -l)" 10
	for command in $(commands); do
		diff -u --label "prof $command --help" --label "prof-$command(1)" \
			<(helped_options "$command") <(documented_options "$command") || differ=1
	done
	same $differ 0
}

# spellings COMMAND: a line for each way to write each listed option, with the name of its value.
spellings() {
	prof "$1" --help | sed -nE 's/^  (-[[:alnum:]], |    )(--[a-z0-9-]+)( [^ ]+)?( .*)?$/\2\3\n\1\3/p' |
		sed -E '/^ /d; s/^(-.), /\1/; /^(-h|--help)/d'
}

# example_value COMMAND OPTION VALUE_NAME
example_value() {
	case "$1 $2 $3" in
	'export --format '*) echo folded ;;
	*' --format '*) echo json ;;
	'annotate --percent-limit '*) echo 0 ;;
	'annotate --symbol '* | 'annotate -s '*) echo heavy ;;
	'script --fields '* | 'script -F '*) echo comm,sym ;;
	*' --only-event '*) echo '*' ;;
	*' --unwinder '*) echo libdw ;;
	*' --output '* | *' -o '*) echo out.html ;;
	*' --var-labels '*) echo variables ;;
	*' --suppressions '*) echo /dev/null ;;
	*' --var-label '*) echo hits:u64 ;;
	*' TIME|SIZE') echo 1m ;;
	*' FILE') echo prof.data ;;
	*' DIR') echo . ;;
	*' CONDITION') echo 'comm!=loader' ;;
	*' KEY=VALUE') echo a=b ;;
	*' KEY=s/'*) echo sym=s/a/b/ ;;
	*' KEY' | *' KEY,...') echo comm ;;
	*' EVENT'*) echo 'func:f(a=arg1)' ;;
	*' FROM,TO') echo +0s, ;;
	*' MEASURE') echo share ;;
	*' LEVEL') echo compact ;;
	*' MODE') echo fp ;;
	*' WHICH') echo all ;;
	*' PERCENTAGE') echo relative ;;
	*' API'*) echo cuda ;;
	*' WHEN') echo later ;;
	*' [FORM]') echo caller ;;
	*) echo 1 ;;
	esac
}

@test "every option in a command's help is accepted by that command" {
	local command option value words said status count=0
	weighted
	echo hits:u64 >variables
	for command in $(commands); do
		while read -r option value; do
			words=("$command")
			# Some options apply only together with another.
			case "$command $option" in
			'stat --filter') words+=(-e func:f) ;;
			*' --filter' | *' --until') words+=(--span func:f) ;;
			'diff --calle'?s) words+=(--old comm=api --format flamegraph) ;;
			'diff --fail-status') words+=(--old comm=api --fail-above 1000) ;;
			'diff '*) words+=(--old comm=api) ;;
			'export --otlp-'*) words+=(--format otlp --otlp-detail compact) ;;
			'export '*) words+=(--format folded) ;;
			esac
			[ "$option" != --percentage ] || value=PERCENTAGE
			words+=("$option" ${value:+"$(example_value "$command" "$option" "$value")"})
			# These commands would sample, change the cache or read a process, so they stop after parsing.
			[[ $command != @(record|top|stat|sdt|races) && "$command $option" != list\ -*p* ]] || words+=(--help)
			status=0
			said=$(prof "${words[@]}" 2>&1 >/dev/null </dev/null) || status=$?
			case $option in
			--asm) contains "$said" "keeps no instructions" ;;
			--tui) contains "$said" "not a terminal" ;;
			--wall-clock) [ "$command" = top ] || contains "$said" "record with --off-cpu" ;;
			*) ((status == 0)) || [[ $said == 'prof: the recording has no waits'* ]] || same "${words[*]}: $status ${said%%;*}" "${words[*]}: 1 prof: there are no spans to tally" ;;
			esac
			count=$((count + 1))
		done < <(spellings "$command")
	done
	at_least $count 170
}

@test "options that a command rejects or ignores are neither listed nor completed" {
	weighted
	lacks "$(helped_options annotate)" --sort
	refuses 2 "use 'prof report'" annotate --callers
	same "$(must prof --complete annotate --calle)" words
	lacks "$(helped_options tally)" --callers
	lacks "$(helped_options script)" --children
	same "$(must prof script --sort comm --callers --children --percent-limit 5)" "$(prof script)"
}

@test "no help entry refers to its neighbour, and all fit 100 columns" {
	for command in $(commands); do
		same "$(must prof "$command" --help | grep -E '  the same|.{101}' || true)" ""
	done
}

@test "every guide is a topic, and prints as plain text with nothing installed" {
	local page topic text
	cp "$PROF" alone
	for page in "$ROOT"/Documentation/{prof-*,stacks,inputs}.adoc; do
		[[ $(head -n 1 "$page") != *'(1)' ]] || continue
		topic=$(basename "$page" .adoc)
		contains " $(topics | xargs) " " ${topic#prof-} "
	done
	for topic in $(topics); do
		text=$(must env -i ./alone help "$topic")
		contains "${text%%$'\n'*}" "$topic - "
		at_least "$(wc -l <<<"$text")" 30
		same "$(grep -E '^(=+ |\|===|\[(cols|source|#)|:[a-z]+:|(include|ifdef|ifndef|ifeval|endif)::)|::$|link:.*\[|\*prof' <<<"$text" || true)" ""
	done
	contains "$(prof help markers)" "    prof list sdt ./server"
	same "$(must prof help prof-labels)" "$(prof help labels)"
	same "$(must prof help)" "$(prof --help)"
}

@test "a guide has its includes expanded, and its lists, tables and links converted" {
	printf '*-x* _N_::\nKeeps `*a_b*`, and %s.\n+\nSee <<end>>.\n' '__KEY__**=**__VALUE__' >part.adoc
	cat >prof-one.adoc <<-'END'
		= prof-one(7)
		:doctype: manpage

		== Name

		prof-one - an example

		include::part.adoc[]

		[cols="1,2",options="header"]
		|===
		|Key |Meaning
		|a \| b
		|See *prof-one*(7) and
		*prof-two*(1).
		|===

		[#end]
		=== The end

		* 2^53^ and snake_case_name
	END
	echo '= prof-two(1)' >prof-two.adoc
	same "$(must awk -f "$ROOT/cmd/help/plain-text.awk" prof-one.adoc prof-two.adoc)" $'\fone\tan example
one - an example

-x N
    Keeps `*a_b*`, and KEY=VALUE.

    See "The end".

  Key    Meaning
  -----  ------------------------------------
  a | b  See `prof help one` and prof-two(1).

The end
-------

  * 2^53 and snake_case_name'
}

@test "an unknown topic gets a suggestion" {
	refuses 2 "unknown command or topic 'markres'; did you mean 'markers'?" help markres
	refuses 2 "did you mean 'record'?" help recrod
	refuses 2 "'prof help' lists them all" help ../../etc/passwd
	refuses 2 "'prof help' lists them all" help ''
	refuses 2 "prof lacks perf's command 'probe'" help probe
}

@test "every command has a man page, which prof(1) names" {
	for command in $(commands); do
		[ -f "$ROOT/Documentation/prof-$command.adoc" ]
		contains "$(cat "$ROOT/Documentation/prof.adoc")" "*prof-$command*(1)"
	done
}

@test "every command answers both forms of help, and refuses an unknown option" {
	for command in $(commands); do
		contains "$(prof "$command" --help)" "usage: prof $command"
		same "$(must prof help "$command")" "$(prof "$command" -h)"
		refuses 2 "prof $command --help" "$command" --no-such-option
	done
}

@test "a missing or misspelt command is wrong usage" {
	run -2 prof
	contains "$output" "usage: prof COMMAND"
	refuses 2 "did you mean 'record'" recrod
	[[ $(prof --version) =~ ^prof\ [0-9] ]]
}
