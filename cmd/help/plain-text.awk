# Usage: awk -f plain-text.awk PAGE.adoc...
#
# Converts AsciiDoc pages to the plain text that `prof help TOPIC` prints, so that building prof
# does not need asciidoctor. It knows the markup that Documentation/ uses: headings, paragraphs,
# lists, listings, tables, includes, links, and bold, italic and monospaced text.
#
# For each page that is not a section 1 man page, it writes a form feed, the topic, a tab, a
# one-line summary, a newline and the text. cmd/help/guides.c reads that format.

BEGIN {
	WIDTH = 80
	for (i = 1; i < ARGC; i++)
		if ((getline title <ARGV[i]) > 0 && !close(ARGV[i]) && title !~ /\(1\)$/)
			is_guide[topic_of(ARGV[i])] = 1
	for (i = 1; i < ARGC; i++)
		if (topic_of(ARGV[i]) in is_guide)
			convert(ARGV[i])
}

function topic_of(path) {
	sub(/.*\//, "", path)
	sub(/^prof-/, "", path)
	sub(/\.adoc$/, "", path)
	return path
}

# Appends a file to lines[], with its includes expanded, and notes the heading of each anchor.
function load(path,    line, folder, status) {
	folder = path
	sub(/[^\/]*$/, "", folder)
	while ((status = (getline line <path)) > 0) {
		if (line ~ /^include::.*\]$/) {
			load(folder substr(line, 10, index(line, "[") - 10))
			continue
		}
		if (line ~ /^=+ / && lines[count] ~ /^\[#.*\]$/)
			headings[substr(lines[count], 3, length(lines[count]) - 3)] = \
				substr(line, index(line, " ") + 1)
		lines[++count] = line
	}
	if (status < 0) {
		print "cannot read " path | "cat >&2"
		exit 1
	}
	close(path)
}

function repeat(text, times,    out) {
	while (times-- > 0)
		out = out text
	return out
}

# Removes pairs of `mark`. A single * or _ is markup only around whole words.
function unmark(text, mark,    out, start, rest, end, size, is_pair) {
	size = length(mark)
	while ((start = index(text, mark))) {
		out = out substr(text, 1, start - 1)
		rest = substr(text, start + size)
		if (size == 2)
			end = index(rest, mark)
		else
			end = match(rest " ", "[^ ][" mark "][^A-Za-z0-9_]") ? RSTART + 1 : 0
		is_pair = end && (size == 2 || (out !~ /[A-Za-z0-9_]$/ && rest !~ /^ /))
		out = out (is_pair ? substr(rest, 1, end - 1) : mark)
		text = is_pair ? substr(rest, end + size) : rest
	}
	return out text
}

function reference(page, otherwise) {
	return topic_of(page) in is_guide ? "`prof help " topic_of(page) "`" : otherwise
}

# Converts the markup within a paragraph. Text in backticks stays as it is.
function inline(text,    out, found, before, after, part, parts, i) {
	while (match(text, /\*prof-[a-z-]+\*\([57]\)|link:[^[ ]+\[[^]]*\]|<<[a-z][^<>]*>>/)) {
		found = substr(text, RSTART, RLENGTH)
		before = substr(text, 1, RSTART - 1)
		after = substr(text, RSTART + RLENGTH)
		if (found ~ /^\*/) {
			found = reference(substr(found, 2, length(found) - 5), found)
		} else if (found ~ /^link:/) {
			split(substr(found, 6), part, /[][]/)
			sub(/#.*/, "", part[1])
			found = reference(part[1], part[2])
		} else {
			found = substr(found, 3, length(found) - 4)
			found = "\"" (sub(/^[^,]*, */, "", found) || !(found in headings) ? \
				found : headings[found]) "\""
		}
		out = out before found
		text = after
	}
	parts = split(out text, part, "`")
	text = ""
	for (i = 1; i <= parts; i++) {
		if (i % 2 == 0) {
			if (part[i] ~ /^\+.+\+$/)
				part[i] = substr(part[i], 2, length(part[i]) - 2)
			# These three bytes stand in for the characters that must not be touched.
			gsub(/\*/, "\001", part[i])
			gsub(/_/, "\002", part[i])
			if (length(part[i]) < WIDTH / 3)
				gsub(/ /, "\003", part[i])
		}
		text = text (i > 1 ? "`" : "") part[i]
	}
	text = unmark(unmark(unmark(unmark(text, "**"), "__"), "*"), "_")
	while (match(text, /\^[0-9]+\^/))
		text = substr(text, 1, RSTART + RLENGTH - 2) substr(text, RSTART + RLENGTH)
	return text
}

# Prints a line. Blank lines are deferred, so that none is doubled or comes last.
function emit(line) {
	gsub(/\001/, "*", line)
	gsub(/\002/, "_", line)
	gsub(/\003/, " ", line)
	sub(/ +$/, "", line)
	if (wants_blank)
		print ""
	wants_blank = 0
	print line
}

# Prints `text` after `lead`, with further lines indented as far as `lead` is long.
function wrap(lead, text,    word, words, line, i) {
	words = split(text, word, " ")
	line = lead word[1]
	for (i = 2; i <= words; i++) {
		if (length(line " " word[i]) > WIDTH) {
			emit(line)
			line = repeat(" ", length(lead)) word[i]
		} else {
			line = line " " word[i]
		}
	}
	emit(line)
}

function end_paragraph() {
	if (paragraph != "")
		wrap(paragraph_lead, inline(paragraph))
	paragraph = ""
	paragraph_lead = indent
}

# Prints the table that starts at lines[at], and returns the number of its closing line. Columns
# are aligned if they fit. Otherwise each row is a list of its cells under the first.
function table(at, attributes,    cell, cells, columns, has_header, part, parts, width, lead, i, j) {
	has_header = attributes ~ /header/ || lines[at + 2] == ""
	for (at++; at <= count && lines[at] != "|==="; at++) {
		gsub(/\\\|/, "\004", lines[at])
		parts = split(lines[at], part, "|")
		cell[cells] = cell[cells] " " part[1]
		for (i = 2; i <= parts; i++)
			cell[++cells] = part[i]
		if (!columns)
			columns = cells
	}
	if (match(attributes, /cols="[^"]*,[^"]*"/))
		columns = split(substr(attributes, RSTART, RLENGTH), part, ",")
	for (i = 1; i <= cells; i++) {
		gsub(/^ +| +$/, "", cell[i])
		gsub(/\004/, "|", cell[i])
		cell[i] = inline(cell[i])
		j = (i - 1) % columns + 1
		if (length(cell[i]) > width[j])
			width[j] = length(cell[i])
	}
	for (j = 1; j < columns; j++)
		lead += width[j] + 2
	if (lead <= WIDTH / 2 - 4 || lead + width[columns] <= WIDTH - 2)
		aligned_table(cell, cells, columns, has_header, width)
	else
		listed_table(cell, cells, columns, has_header)
	return at
}

function aligned_table(cell, cells, columns, has_header, width,    row, lead, rule, j) {
	for (row = 0; row < cells; row += columns) {
		lead = rule = "  "
		for (j = 1; j < columns; j++) {
			lead = lead cell[row + j] repeat(" ", width[j] + 2 - length(cell[row + j]))
			rule = rule repeat("-", width[j]) "  "
		}
		wrap(lead, cell[row + columns])
		if (!row && has_header)
			emit(substr(rule repeat("-", width[columns]), 1, WIDTH))
	}
}

function listed_table(cell, cells, columns, has_header,    row, j) {
	for (row = has_header ? columns : 0; row < cells; row += columns) {
		for (j = 1; j <= columns; j++)
			if (cell[row + j] != "")
				wrap(j > 1 ? "      " : "  ",
				     (has_header && cell[j] != "" ? cell[j] ": " : "") cell[row + j])
		wants_blank = 1
	}
}

# Prints the topic's first lines, and returns the number of the line where its body starts.
function begin_guide(topic,    summary, at) {
	summary = substr(lines[1], 3)
	for (at = 2; at <= count && lines[at] ~ /^(:|$)/; at++)
		continue
	if (lines[at] == "== Name") {
		summary = substr(lines[at + 2], index(lines[at + 2], " - ") + 3)
		at += 3
	} else if (summary ~ /^[A-Z][a-z]/) {
		summary = tolower(substr(summary, 1, 1)) substr(summary, 2)
	}
	printf "\f%s\t%s\n", topic, summary
	wants_blank = 0
	wrap("", topic " - " summary)
	wants_blank = 1
	return at
}

function convert(path,    at, line, attributes, fence) {
	count = 0
	load(path)
	indent = paragraph_lead = ""
	for (at = begin_guide(topic_of(path)); at <= count; at++) {
		line = lines[at]
		if (line == "" || line == "+") {
			end_paragraph()
			# "+" continues a list item, and a blank line ends it.
			if (line == "")
				indent = paragraph_lead = ""
			wants_blank = 1
		} else if (line == "----" || line == "....") {
			end_paragraph()
			for (fence = line; ++at <= count && lines[at] != fence;)
				emit(indent "    " lines[at])
		} else if (line == "|===") {
			end_paragraph()
			at = table(at, attributes)
			attributes = ""
		} else if (line ~ /^(\*|-|\.) /) {
			end_paragraph()
			paragraph = substr(line, 3)
			paragraph_lead = "  * "
			indent = "    "
		} else if (match(line, /[^ :]::( |$)/) && (paragraph == "" || line ~ /::$/ || indent)) {
			paragraph_rest = substr(line, RSTART + RLENGTH)
			line = substr(line, 1, RSTART)
			end_paragraph()
			wrap("", inline(line))
			paragraph = paragraph_rest
			indent = paragraph_lead = "    "
		} else if (paragraph != "") {
			paragraph = paragraph " " line
		} else if (line ~ /^=+ /) {
			fence = line ~ /^== / ? "=" : "-"
			line = inline(substr(line, index(line, " ") + 1))
			emit(line)
			emit(repeat(fence, length(line)))
			wants_blank = 1
		} else if (line ~ /^\[(#|cols|options|source|%)[^ ]*\]$/) {
			attributes = line
		} else if (line ~ /^\.[A-Z]/) {
			wrap(indent, inline(substr(line, 2)) ":")
		} else if (line ~ /^ /) {
			emit(indent "   " line)
		} else if (line !~ /^\/\//) {
			paragraph = line
		}
	}
	end_paragraph()
}
