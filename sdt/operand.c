#include "sdt/operand.h"

#include "lib/base/text.h"

#include <ctype.h>
#include <elf.h>

enum {
	MAX_ARGUMENTS = 64
};

/* A sum of numbers and at most one symbol, such as 4+table or -8. It may be empty. */
static bool parse_sum(const char *text, struct sdt_operand *out)
{
	while (*text) {
		bool negative = *text == '-';
		char *end;

		text += *text == '-' || *text == '+';
		if (isdigit((unsigned char)*text)) {
			uint64_t number = strtoull(text, &end, 0);

			out->offset =
				(int64_t)((uint64_t)out->offset + (negative ? -number : number));
			text = end;
		} else {
			size_t length = strcspn(text, "+-@%:(), ");

			if (!length || negative || *out->symbol || length >= sizeof(out->symbol))
				return false;
			memcpy(out->symbol, text, length);
			text += length;
		}
		if (*text && *text != '+' && *text != '-')
			return false;
	}
	return true;
}

/* Any width of a general register, without its %. */
static bool parse_x86_register(const char *name, struct sdt_operand *out)
{
	static const char *const classic[] = {
		"ax", "bx", "cx", "dx", "si", "di", "bp", "sp", "ip"
	};
	size_t length = strlen(name);
	char *suffix;

	if (*name == 'r' && isdigit((unsigned char)name[1])) {
		unsigned long number = strtoul(name + 1, &suffix, 10);

		snprintf(out->reg, sizeof(out->reg), "r%u", (uint8_t)number);
		return number >= 8 && number <= 15 && strlen(suffix) == strspn(suffix, "dwbl");
	}
	for (size_t i = 0; i < ARRAY_SIZE(classic); i++) {
		const char *full = classic[i];
		bool is_byte = full[1] == 'x'
				       ? length == 2 && *name == *full && strchr("lh", name[1])
				       : length == 3 && !strncmp(name, full, 2) && name[2] == 'l';

		if (is_byte || !strcmp(name + (length == 3 && strchr("re", *name)), full)) {
			snprintf(out->reg, sizeof(out->reg), "%s", full);
			out->is_high_byte = is_byte && name[1] == 'h';
			return true;
		}
	}
	return false;
}

static enum sdt_operand_kind parse_x86(char *text, struct sdt_operand *out)
{
	char *base = strchr(text, '(');

	if (*text == '$')
		return text[1] && parse_sum(text + 1, out) ? OPERAND_CONSTANT : OPERAND_UNREADABLE;
	if (*text == '%')
		return parse_x86_register(text + 1, out) ? OPERAND_REGISTER : OPERAND_UNREADABLE;
	if (base) {
		*base++ = 0;
		if (*base != '%' || !text_ends_with(base, ")"))
			return OPERAND_UNREADABLE;
		base[strlen(base) - 1] = 0;
		if (!parse_x86_register(base + 1, out))
			return OPERAND_UNREADABLE;
	}
	if (!parse_sum(text, out) || (!base && !*text))
		return OPERAND_UNREADABLE;
	/* In sym(%rip) the register only says how the symbol's address is encoded. */
	if (!strcmp(out->reg, "ip")) {
		*out->reg = 0;
		return *out->symbol ? OPERAND_MEMORY : OPERAND_UNREADABLE;
	}
	return OPERAND_MEMORY;
}

static bool parse_arm64_register(const char *name, struct sdt_operand *out)
{
	char *end;

	if (!strcmp(name, "sp")) {
		snprintf(out->reg, sizeof(out->reg), "sp");
		return true;
	}
	if ((*name != 'x' && *name != 'w') || !isdigit((unsigned char)name[1]))
		return false;

	unsigned long number = strtoul(name + 1, &end, 10);

	snprintf(out->reg, sizeof(out->reg), "x%u", (uint8_t)number);
	return !*end && number <= 30;
}

/* [BASE], [BASE, OFFSET] or [BASE, #:lo12:SYMBOL], without the brackets */
static enum sdt_operand_kind parse_arm64_memory(char *text, struct sdt_operand *out)
{
	static const char low_bits[] = ":lo12:";
	const char *base = text_trim(strsep(&text, ","));
	const char *offset = text ? text_trim(text) : "";

	offset += *offset == '#';
	out->is_page_offset = text_starts_with(offset, low_bits);
	if (!parse_arm64_register(base, out) ||
	    !parse_sum(offset + (out->is_page_offset ? strlen(low_bits) : 0), out))
		return OPERAND_UNREADABLE;
	/* In [x1, x2], x2 parses as a symbol but is an index register, which is unsupported. */
	return !*out->symbol || out->is_page_offset ? OPERAND_MEMORY : OPERAND_UNREADABLE;
}

static enum sdt_operand_kind parse_arm64(char *text, struct sdt_operand *out)
{
	if (*text == '[' && text_ends_with(text, "]")) {
		text[strlen(text) - 1] = 0;
		return parse_arm64_memory(text + 1, out);
	}
	if (parse_arm64_register(text, out))
		return OPERAND_REGISTER;
	*out->reg = 0;
	if (!strcmp(text, "xzr") || !strcmp(text, "wzr"))
		return OPERAND_CONSTANT;
	return *text && parse_sum(text + (*text == '#'), out) && !*out->symbol ? OPERAND_CONSTANT
									       : OPERAND_UNREADABLE;
}

static void parse_argument(char *text, uint16_t machine, struct sdt_operand *out)
{
	char *rest;
	long size = strtol(text, &rest, 10);
	bool is_float = *rest == 'f';

	out->size = machine == EM_386 ? 4 : 8; /* the default for old notes, which give no size */
	if (rest != text && rest[is_float] == '@') {
		if (size < -8 || size > 8 || !size || (labs(size) & (labs(size) - 1)) ||
		    (is_float && labs(size) < 4))
			return;
		out->size = labs(size);
		out->is_signed = size < 0;
		out->is_float = is_float;
		text = rest + is_float + 1;
	}
	if (machine == EM_X86_64 || machine == EM_386)
		out->kind = parse_x86(text, out);
	else if (machine == EM_AARCH64)
		out->kind = parse_arm64(text, out);
	/* On i386 a 64-bit value takes two registers, and the note names only one. */
	if (machine == EM_386 && out->kind == OPERAND_REGISTER && out->size == 8)
		out->kind = OPERAND_UNREADABLE;
}

void sdt_operands_parse(sdt_operands *operands, const char *arguments, uint16_t machine)
{
	while (*(arguments += strspn(arguments, " ")) && operands->count < MAX_ARGUMENTS) {
		size_t length = 0;

		for (int depth = 0; arguments[length] && (depth > 0 || arguments[length] != ' ');
		     length++)
			depth += (arguments[length] == '[') - (arguments[length] == ']');

		SCOPED(drop_memory) char *argument = xstrndup(arguments, length);

		parse_argument(argument, machine, vec_add(operands));
		arguments += length;
	}
}
