"""PyOpenCL's entrant in the benchmark: PLATFORM DEVICE CASE LENGTH.

It prints `ready`, then answers each line of input with the seconds that one call took. If the line
is `true`, it checks the result too. Temporaries come from PyOpenCL's pool.
"""

import sys
import time

try:
    import numpy as np
    import pyopencl as cl
    import pyopencl.array as array
    from pyopencl.algorithm import RadixSort
    from pyopencl.scan import InclusiveScanKernel
    from pyopencl.tools import ImmediateAllocator, MemoryPool
except ImportError as error:
    sys.exit(str(error))

# As BRIEF in algorithms.rs.
BRIEF = 0.005

platform_name, device_name, case, length = sys.argv[1:]
platforms = [it for it in cl.get_platforms() if it.name.strip() == platform_name]
device = next(it for p in platforms for it in p.get_devices() if it.name.strip() == device_name)
context = cl.Context([device])
queue = cl.CommandQueue(context)
pool = MemoryPool(ImmediateAllocator(queue))
keys = np.random.default_rng(1).integers(1 << 32, size=int(length), dtype=np.uint32)


def prepare_sum():
    host = (keys >> 24).astype(np.float32)
    x = array.to_device(queue, host, allocator=pool)
    exact = host.sum(dtype=np.float64)
    return lambda: array.sum(x).get(), lambda out: np.isclose(out, exact, rtol=1e-2)


def prepare_scan():
    x = array.to_device(queue, keys, allocator=pool)
    out = array.empty_like(x)
    scan = InclusiveScanKernel(context, np.uint32, "a+b", neutral="0")
    expected = keys.cumsum(dtype=np.uint32)

    def call():
        scan(x, out, allocator=pool, queue=queue)
        queue.finish()

    def is_right(_):
        found = out.get()
        out.fill(0).finish()
        return np.array_equal(found, expected)

    return call, is_right


def prepare_sort():
    x = array.to_device(queue, keys, allocator=pool)
    sort = RadixSort(context, "uint *keys", key_expr="keys[i]", sort_arg_names=["keys"])

    def call():
        (out,), _ = sort(x, key_bits=32, queue=queue, allocator=pool)
        queue.finish()
        return out

    def is_right(out):
        found = out.get()
        return (found[:-1] <= found[1:]).all() and found.sum() == keys.sum()

    return call, is_right


def timed(call):
    start = time.perf_counter()
    out = call()
    return out, time.perf_counter() - start


call, is_right = {"sum": prepare_sum, "scan": prepare_scan, "sort": prepare_sort}[case]()
print("ready", flush=True)
for line in sys.stdin:
    out, seconds = timed(call)
    if seconds < BRIEF:
        out, seconds = timed(call)
    if line.strip() == "true" and not is_right(out):
        sys.exit(f"PyOpenCL's {case} is wrong")
    print(seconds, flush=True)
