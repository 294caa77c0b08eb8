/* The symbols by which prof knows jemalloc, or with -DTCMALLOC tcmalloc, and a table of sizes. */
#define FUNCTION(name, symbol)                                   \
	void name(unsigned char *span) __asm__(symbol);          \
	__attribute__((noinline)) void name(unsigned char *span) \
	{                                                        \
		span[0] = 0;                                     \
	}
#define DOUBLINGS(size) (size), (size) / 2 * 3, 2 * (size), 3 * (size), 4 * (size), 6 * (size)

#ifdef TCMALLOC
long rate __asm__("FLAGS_tcmalloc_sample_parameterE");
FUNCTION(take_stack, "_Z13GetStackTracePPvii")
FUNCTION(allocated, "_ZN8tcmalloc11DLL_PrependEPNS_4SpanES1_")
FUNCTION(freed, "_ZN8tcmalloc10DLL_RemoveEPNS_4SpanE")
#else
FUNCTION(control, "mallctlnametomib")
FUNCTION(allocated, "je_prof_malloc_sample_object")
FUNCTION(freed, "je_prof_recent_alloc_reset")
#endif

const char *malloc_conf = "prof:true,lg_prof_sample:12,prof_active:true";
const char version[] = "gperftools 2.10";
const int sizes[] = { 0,
		      8,
		      DOUBLINGS(16),
		      DOUBLINGS(128),
		      DOUBLINGS(1024),
		      DOUBLINGS(8192),
		      DOUBLINGS(65536),
		      DOUBLINGS(524288) };

void entry(unsigned char *span);
void entry(unsigned char *span)
{
	span[43] |= 4;
	allocated(span);
	if (span[43] & 4)
		freed(span);
	if (span[1])
		entry(span + 1);
	span[2] = 0;
}
