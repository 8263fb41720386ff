/* An application that owns an OpenCL context and queue, and loads filter.rs as a plug-in.
 *
 * Usage: host PLUGIN SCENARIO, where the scenario is one of
 *   frames   the plug-in filters frames, fails, and filters more
 *   unload   a worker thread has it filter frames; once it is closed, none of it is left in memory
 *   pending  the same, but it leaves work pending, and so may stay in memory
 *   worker   as pending, and the worker itself closes it
 */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REQUIRE(condition)                                                  \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "host.c:%d: not %s\n", __LINE__, #condition);   \
            _exit(1);                                                       \
        }                                                                   \
    } while (0)

enum { BYTES = 1 << 16 };

static const char *path, *scenario;
static void *plugin;
static void *(*filter_create)(void);
static int (*filter_frame)(void *, cl_command_queue, cl_mem, cl_mem);
static int (*filter_fail)(void *);
static int (*filter_abandon)(void *);
static void (*filter_destroy)(void *);

static cl_context context;
static cl_command_queue queue;
static cl_mem from, to;

static void load(void) {
    REQUIRE(plugin = dlopen(path, RTLD_NOW));
    REQUIRE(filter_create = dlsym(plugin, "filter_create"));
    REQUIRE(filter_frame = dlsym(plugin, "filter_frame"));
    REQUIRE(filter_fail = dlsym(plugin, "filter_fail"));
    REQUIRE(filter_abandon = dlsym(plugin, "filter_abandon"));
    REQUIRE(filter_destroy = dlsym(plugin, "filter_destroy"));
}

/* Filters `count` frames in one pair of buffers. The first upload is held back until all are
 * enqueued, so a plug-in that waits hangs, and one that runs ahead reads the wrong frame. */
static void filter_frames(void *filter, int count) {
    static unsigned shade;
    unsigned char (*sent)[BYTES] = malloc(count * BYTES), (*got)[BYTES] = malloc(count * BYTES);
    cl_event start = clCreateUserEvent(context, NULL), last = NULL;
    REQUIRE(sent && got && start);
    for (int i = 0; i < count; i++, shade++) {
        for (int at = 0; at < BYTES; at++) sent[i][at] = shade + at;
        REQUIRE(!clEnqueueWriteBuffer(queue, from, CL_FALSE, 0, BYTES, sent[i], 1, &start, NULL));
        REQUIRE(filter_frame(filter, queue, to, from) == 0);
        cl_event *done = i == count - 1 ? &last : NULL;
        REQUIRE(!clEnqueueReadBuffer(queue, to, CL_FALSE, 0, BYTES, got[i], 0, NULL, done));
    }
    REQUIRE(!clSetUserEventStatus(start, CL_COMPLETE));
    REQUIRE(!clWaitForEvents(1, &last));
    for (int i = 0; i < count; i++)
        for (int at = 0; at < BYTES; at++) REQUIRE(got[i][at] == 255 - sent[i][at]);
    clReleaseEvent(start);
    clReleaseEvent(last);
    free(sent);
    free(got);
}

static void frames(void) {
    load();
    void *filter = filter_create();
    filter_frames(filter, 50);
    REQUIRE(filter_fail(filter) == 0);
    REQUIRE(filter_frame(filter, queue, to, from) == -1);
    filter_frames(filter, 50);
    filter_destroy(filter);
}

static int is(const char *name) { return !strcmp(scenario, name); }

static void *work(void *unused) {
    load();
    void *filter = filter_create();
    filter_frames(filter, 2);
    if (!is("unload")) REQUIRE(filter_abandon(filter) == 0);
    filter_destroy(filter);
    if (is("worker")) REQUIRE(!dlclose(plugin));
    return unused;
}

static void unload(void) {
    pthread_t worker;
    REQUIRE(!pthread_create(&worker, NULL, work, NULL));
    REQUIRE(!pthread_join(worker, NULL));
    if (!is("worker")) REQUIRE(!dlclose(plugin));
    if (is("unload")) REQUIRE(!dlopen(path, RTLD_NOW | RTLD_NOLOAD));
}

int main(int argc, char **argv) {
    REQUIRE(argc == 3);
    path = argv[1];
    scenario = argv[2];
    cl_platform_id platform;
    cl_device_id device;
    REQUIRE(!clGetPlatformIDs(1, &platform, NULL));
    REQUIRE(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    REQUIRE(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    REQUIRE(queue = clCreateCommandQueue(context, device, 0, NULL));
    REQUIRE(from = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL));
    REQUIRE(to = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL));

    if (is("frames")) {
        frames();
    } else {
        unload();
    }

    /* Whatever the plug-in left with the driver gets time to call back, and then to be destroyed. */
    usleep(60 * 1000);
    REQUIRE(!clReleaseMemObject(from) && !clReleaseMemObject(to));
    REQUIRE(!clReleaseCommandQueue(queue) && !clReleaseContext(context));
    return 0;
}
