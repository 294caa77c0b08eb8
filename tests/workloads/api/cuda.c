/* With -DSTUB, a few of libcuda's functions; without, a program that uses them well and badly. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

int cuMemAlloc_v2(uint64_t *memory, uint64_t bytes);
int cuMemFree_v2(uint64_t memory);
int cuMemcpyHtoD_v2(uint64_t memory, const void *from, uint64_t bytes);
int cuModuleGetFunction(uint64_t *kernel, uint64_t module, const char *name);
int cuLaunchKernel(uint64_t kernel, unsigned int grid_x);

#ifdef STUB
static volatile uint64_t next = 0x10000;

static int launch(uint64_t kernel, unsigned int grid_x)
{
	return usleep(5000) + !kernel + !grid_x;
}

static int (*volatile dispatch)(uint64_t, unsigned int) = launch;

int cuLaunchKernel(uint64_t kernel, unsigned int grid_x)
{
	return dispatch(kernel, grid_x);
}

int cuMemAlloc_v2(uint64_t *memory, uint64_t bytes)
{
	*memory = next += 0x10000;
	return bytes > 0x10000 ? 2 : 0;
}

int cuMemFree_v2(uint64_t memory)
{
	return memory > next;
}

int cuMemcpyHtoD_v2(uint64_t memory, const void *from, uint64_t bytes)
{
	if (getenv("CRASH"))
		_exit(1);
	return memory > next || !from || !bytes;
}

int cuModuleGetFunction(uint64_t *kernel, uint64_t module, const char *name)
{
	*kernel = module + (unsigned char)*name;
	return 0;
}
#else
int main(void)
{
	uint64_t memory, leaked, kernel;

	cuMemAlloc_v2(&leaked, 1 << 30);
	cuMemAlloc_v2(&leaked, 16);
	cuMemAlloc_v2(&memory, 8);
	cuModuleGetFunction(&kernel, 0x100, "saxpy");
	for (int i = 0; i < 4; i++)
		cuLaunchKernel(kernel, 32);
	cuMemFree_v2(memory);
	cuMemcpyHtoD_v2(memory, &kernel, 8);
	return 0;
}
#endif
