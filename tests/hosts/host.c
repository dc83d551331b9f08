/* A host with no Python of its own. It declares what it calls, so that it needs no headers. */
#include <fenv.h>
#include <locale.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef void *handle;
int clGetPlatformIDs(unsigned, handle *, unsigned *);
int clGetDeviceIDs(handle, uint64_t, unsigned, handle *, unsigned *);
handle clCreateContext(void *, unsigned, handle *, void *, void *, int *);
handle clCreateCommandQueue(handle, handle, uint64_t, int *);
handle clCreateBuffer(handle, uint64_t, size_t, void *, int *);
handle clCreateProgramWithSource(handle, unsigned, const char **, size_t *, int *);
int clBuildProgram(handle, unsigned, handle *, const char *, void *, void *);
handle clCreateKernel(handle, const char *, int *);
int clSetKernelArg(handle, unsigned, size_t, void *);
int clEnqueueNDRangeKernel(handle, handle, unsigned, size_t *, size_t *, size_t *, unsigned, handle *, handle *);
int clEnqueueReadBuffer(handle, handle, unsigned, size_t, size_t, void *, unsigned, handle *, handle *);
int clReleaseKernel(handle);

static handle kernel;

static void clean_up(void) { printf("released %d\n", clReleaseKernel(kernel)); }

int main(void) {
    const char *source = "kernel void squares(global int *x) {\n"
                         "    int i = get_global_id(0); x[i] = ceil(i * (i + 1e-9f)); if (i == 3) printf(\"kernel\\n\"); }";
    enum { GPU = 4 };
    handle platform, device;
    size_t size = 5;
    int values[4];
    atexit(clean_up);
    fesetround(FE_UPWARD); /* which kernels must not notice */
    clGetPlatformIDs(1, &platform, NULL);
    if (clGetDeviceIDs(platform, GPU, 1, &device, NULL)) return 3;
    handle context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    handle queue = clCreateCommandQueue(context, device, 0, NULL);
    handle buffer = clCreateBuffer(context, 0, sizeof values, NULL, NULL);
    handle program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    kernel = clCreateKernel(program, "squares", NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    printf("before\n");
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, buffer, 1, 0, sizeof values, values, 0, NULL, NULL);
    volatile float tiny = 1e-9f;
    int is_undisturbed = signal(SIGINT, SIG_DFL) <= SIG_IGN && 1 + tiny > 1;
    printf("%d %s %d\n", values[3], setlocale(LC_CTYPE, NULL), is_undisturbed);
    return 0;
}
