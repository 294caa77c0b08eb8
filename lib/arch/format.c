#include "lib/arch/format.h"

#include "lib/arch/arm64/decode.h"
#include "lib/arch/arm64/registers.h"

#include <Zydis/Zydis.h>
#include <elf.h>
#include <stdio.h>

enum {
	OPCODE_FWAIT = 0x9b
};

bool insn_can_format(uint16_t machine)
{
	return machine == EM_X86_64 || machine == EM_386 || machine == EM_AARCH64;
}

static void find_addresses(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operands,
			   uint64_t addr, struct insn_text *out)
{
	for (const ZydisDecodedOperand *op = operands; op < operands + insn->operand_count_visible;
	     op++) {
		bool is_memory = op->type == ZYDIS_OPERAND_TYPE_MEMORY;
		ZyanU64 value;

		if (is_memory &&
		    (op->mem.segment == ZYDIS_REGISTER_FS || op->mem.segment == ZYDIS_REGISTER_GS))
			continue;
		if (ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(insn, op, addr, &value)))
			*(is_memory ? &out->reference : &out->target) = value;
	}
	out->is_jump = out->target && insn->mnemonic != ZYDIS_MNEMONIC_CALL;
}

/* Zydis has other names than objdump and most assemblers for some conditions, as jnle for jg. */
static void use_usual_condition(char *text)
{
	static const char *const stems[] = { "j", "set", "cmov" };
	static const char *const names[][2] = { { "z", "e" },	{ "nz", "ne" }, { "nb", "ae" },
						{ "nbe", "a" }, { "nl", "ge" }, { "nle", "g" } };
	size_t length = strcspn(text, " ");

	for (size_t stem = 0; stem < ARRAY_SIZE(stems); stem++) {
		size_t start = strlen(stems[stem]);

		for (size_t i = 0; i < ARRAY_SIZE(names) && !strncmp(text, stems[stem], start);
		     i++) {
			if (!bytes_equal((struct bytes){ text + start, length - start },
					 bytes_of(names[i][0])))
				continue;
			memmove(mempcpy(text + start, names[i][1], strlen(names[i][1])),
				text + length, strlen(text + length) + 1);
			return;
		}
	}
}

static struct insn_text x86_format(bool is_64_bit, struct bytes code, uint64_t addr)
{
	static const struct {
		ZydisFormatterProperty property;
		ZyanUPointer value;
	} style[] = {
		{ ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE },
		{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED },
	};
	ZydisDecoder decoder;
	ZydisFormatter formatter;
	ZydisDecodedInstruction insn;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	struct insn_text out = { .size = 1 };

	ZydisDecoderInit(&decoder,
			 is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
			 is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	/* A REX prefix that is not the last has no effect, and occurs only in data among the code.
	 */
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data, code.size, &insn, operands)) ||
	    (insn.raw.prefix_count > 1 && insn.raw.prefixes[0].value >> 4 == 4)) {
		snprintf(out.text, sizeof(out.text), ".byte 0x%02x", *(const uint8_t *)code.data);
		return out;
	}
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	for (size_t i = 0; i < ARRAY_SIZE(style); i++)
		ZydisFormatterSetProperty(&formatter, style[i].property, style[i].value);
	ZydisFormatterFormatInstruction(&formatter, &insn, operands, insn.operand_count_visible,
					out.text, sizeof(out.text), addr, NULL);
	use_usual_condition(out.text);
	out.size = insn.length;
	find_addresses(&insn, operands, addr, &out);
	return out;
}

/* Assemblers and objdump take fwait and the x87 instruction after it for one, as in fstcw. */
static struct insn_text x86_format_with_wait(bool is_64_bit, struct bytes code, uint64_t addr)
{
	const uint8_t *bytes = code.data;

	if (code.size < 3 || bytes[0] != OPCODE_FWAIT || (bytes[1] & 0xf8) != 0xd8)
		return x86_format(is_64_bit, code, addr);

	struct insn_text next =
		x86_format(is_64_bit, (struct bytes){ bytes + 1, code.size - 1 }, addr + 1);
	struct insn_text both = next;

	both.size++;
	snprintf(both.text, sizeof(both.text), "fwait; %.140s", next.text);
	return both;
}

static struct insn_text arm64_format(struct bytes code, uint64_t addr)
{
	struct insn insn = arm64_decode(code, addr, NULL);
	struct cursor c = cursor_of(code);
	struct insn_text out = { .size = MIN(code.size, ARM64_INSN_SIZE),
				 .is_jump = insn.flow == FLOW_JUMP,
				 .target = insn.target,
				 .reference = insn.reference };

	arm64_spell(cursor_u32(&c), addr, out.text, sizeof(out.text));
	return out;
}

struct insn_text insn_format(uint16_t machine, struct bytes code, uint64_t addr)
{
	if (!code.size)
		return (struct insn_text){ 0 };
	return machine == EM_AARCH64 ? arm64_format(code, addr)
				     : x86_format_with_wait(machine == EM_X86_64, code, addr);
}
