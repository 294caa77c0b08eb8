#!/usr/bin/env bats
# The help of every command, and its agreement with the manual.
load helpers

commands() { prof --help | awk '/^Commands:/ { on = 1; next } !NF { on = 0 } on { print $1 }'; }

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
