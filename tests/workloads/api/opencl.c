/* Makes known OpenCL calls, of which one fails, and leaks a buffer. Prints the ns that its build
 * took. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <time.h>

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void leak(cl_context context)
{
	clCreateBuffer(context, CL_MEM_READ_WRITE, 64, NULL, NULL);
}

int main(void)
{
	const char *source = "kernel void twice(global int *a) { a[get_global_id(0)] *= 2; }";
	cl_platform_id platform;
	cl_device_id device;
	int numbers[1024] = { 1 };
	cl_int status;

	if (clGetPlatformIDs(1, &platform, NULL) ||
	    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
		return 1;

	cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
	cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
	cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
	cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(numbers), NULL, &status);
	long start_ns = now_ns();

	clBuildProgram(program, 1, &device, "", NULL, NULL);
	printf("%ld\n", now_ns() - start_ns);

	cl_kernel kernel = clCreateKernel(program, "twice", &status);

	clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer);
	for (int i = 0; i < 20; i++) {
		clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof(numbers), numbers, 0, NULL,
				     NULL);
		clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ 1024 }, NULL, 0, NULL,
				       NULL);
		clFinish(queue);
	}
	clCreateBuffer(context, CL_MEM_READ_WRITE, 0, NULL, &status);
	leak(context);
	return clReleaseKernel(kernel) | clReleaseMemObject(buffer) | clReleaseProgram(program) |
	       clReleaseCommandQueue(queue) | clReleaseContext(context);
}
