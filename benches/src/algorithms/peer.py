"""PyOpenCL's entrant in the benchmark: PLATFORM DEVICE. peers.rs has the protocol.

Each case returns a call that waits for its work, and a check of what that returned. Temporaries come
from PyOpenCL's pool.
"""

import functools
import sys
import time
import warnings

try:
    import numpy as np
    import pyopencl as cl
    import pyopencl.array as array
    from pyopencl.algorithm import RadixSort, copy_if
    from pyopencl.clrandom import PhiloxGenerator
    from pyopencl.elementwise import ElementwiseKernel
    from pyopencl.reduction import ReductionKernel
    from pyopencl.scan import GenericScanKernel, InclusiveScanKernel
    from pyopencl.tools import ImmediateAllocator, MemoryPool
except ImportError as error:
    sys.exit(str(error))

warnings.simplefilter("ignore", cl.CompilerWarning)

# As BRIEF in mod.rs.
BRIEF = 0.005

platform_name, device_name = sys.argv[1:]
platforms = [it for it in cl.get_platforms() if it.name.strip() == platform_name]
device = next(it for p in platforms for it in p.get_devices() if it.name.strip() == device_name)
context = cl.Context([device])
queue = cl.CommandQueue(context)
pool = MemoryPool(ImmediateAllocator(queue))


@functools.cache
def built(kind, *args, **options):
    return kind(context, *args, **options)


@functools.cache
def bits(seed, n):
    return np.random.default_rng(seed).integers(1 << 32, size=n, dtype=np.uint32)


@functools.cache
def fractions(seed, n):
    return np.random.default_rng(seed).random(n, dtype=np.float32)


def upload(host):
    return array.to_device(queue, host, allocator=pool)


def reduction(term, arguments):
    kernel = built(ReductionKernel, np.float32, "0", "a+b", term, arguments)
    return lambda *args: kernel(*args, queue=queue, allocator=pool).get()


def storing(like, store, is_right):
    out = array.empty(queue, len(like), like.dtype, allocator=pool)

    def call():
        store(out)
        queue.finish()

    def check(_):
        found = out.get()
        out.fill(0).finish()
        return is_right(found)

    return call, check


def assign(n):
    a, b = fractions(1, n), fractions(2, n)
    x, y = upload(a), upload(b)
    arguments = "float *z, float a, float *x, float *y"
    kernel = built(ElementwiseKernel, arguments, "z[i] = a * x[i] + sin(y[i])")
    expected = 2 * a[::61] + np.sin(b[::61])
    return storing(a, lambda z: kernel(z, 2, x, y), lambda z: np.allclose(z[::61], expected))


def plain_sum(n):
    x, exact = upload(fractions(1, n)), fractions(1, n).sum()
    return lambda: array.sum(x).get(), lambda out: np.isclose(out, exact, rtol=1e-2)


def fused_sum(n):
    a, b = fractions(1, n), fractions(2, n)
    x, y, exact = upload(a), upload(b), np.square(2 * a + b).sum()
    total = reduction("(2 * x[i] + y[i]) * (2 * x[i] + y[i])", "float *x, float *y")
    return lambda: total(x, y), lambda out: np.isclose(out, exact, rtol=1e-2)


def scan(n):
    x, expected = upload(bits(1, n)), bits(1, n).cumsum(dtype=np.uint32)
    kernel = built(InclusiveScanKernel, np.uint32, "a+b", neutral="0")
    return storing(x, lambda out: kernel(x, out, allocator=pool, queue=queue),
                   lambda found: np.array_equal(found, expected))


def segmented_scan(n):
    a, is_head = bits(1, n).astype(np.uint8).astype(np.float32), bits(2, n) < 1 << 26
    x, heads = upload(a), upload(is_head.view(np.uint8))
    kernel = built(GenericScanKernel, np.float32, "float *x, unsigned char *heads, float *out",
                   input_expr="x[i]", is_segment_start_expr="heads[i]", neutral="0",
                   scan_expr="across_seg_boundary ? b : a + b", output_statement="out[i] = item;")

    def is_right(found):
        return np.array_equal(found[1::61], a[1::61] + found[:-1:61] * ~is_head[1::61])

    return storing(x, lambda out: kernel(x, heads, out, allocator=pool, queue=queue), is_right)


def kept(n):
    a = fractions(1, n)
    x, expected = upload(a), a.compress(a > 0.5)

    def call():
        out, count, _ = copy_if(x, "ary[i] > 0.5f")
        return out[:int(count.get())]

    return call, lambda out: np.array_equal(out.get(), expected)


def uniform(n):
    generator = built(PhiloxGenerator, seed=1)
    return storing(fractions(1, n), generator.fill_uniform,
                   lambda found: np.isclose(found.mean(), 0.5, rtol=0.02))


def monte_carlo(n):
    generator, z = built(PhiloxGenerator, seed=1), array.empty(queue, n, np.float32, allocator=pool)
    total = reduction("fmax(exp(z[i] * 0.2f - 0.02f) * 100 - 100, 0.0f)", "float *z")

    def call():
        generator.fill_normal(z)
        return total(z)

    return call, lambda out: np.isclose(out / n, 7.9656, rtol=0.04)


def small_steps(n):
    x = upload(fractions(1, n))
    scale = built(ElementwiseKernel, "float *x, float *squares", "x[i] /= sqrt(squares[0])")

    def call():
        for _ in range(100):
            scale(x, array.dot(x, x))
        queue.finish()

    return call, lambda _: np.isclose(np.square(x.get()).sum(), 1, rtol=1e-4)


def sorting(arguments, names, *hosts):
    arrays, key_type = [upload(it) for it in hosts], hosts[0].dtype
    kernel = built(RadixSort, arguments, "keys[i]", names, key_dtype=key_type)

    def call():
        out, _ = kernel(*arrays, key_bits=8 * key_type.itemsize, queue=queue, allocator=pool)
        queue.finish()
        return out

    def is_right(out):
        keys = out[0].get()
        are_paired = all(np.array_equal(~it.get(), keys) for it in out[1:])
        return (keys[:-1] <= keys[1:]).all() and keys.sum() == hosts[0].sum() and are_paired

    return call, is_right


def sort(n):
    return sorting("uint *keys", ("keys",), bits(1, n))


def sort_u64(n):
    return sorting("ulong *keys", ("keys",), bits(1, 2 * n).view(np.uint64))


def sort_pairs(n):
    return sorting("uint *keys, uint *values", ("keys", "values"), bits(1, n), ~bits(1, n))


def histogram(n):
    """PyOpenCL has none, so this is the kernel that its users write."""
    a = fractions(1, n)
    x, expected = upload(a), np.bincount((a * 256).astype(np.uint8))
    count = "atomic_inc(counts + (uint)(x[i] * 256))"
    kernel = built(ElementwiseKernel, "float *x, uint *counts", count)

    def call():
        counts = array.zeros(queue, 256, np.uint32, allocator=pool)
        kernel(x, counts)
        queue.finish()
        return counts

    return call, lambda counts: np.array_equal(counts.get(), expected)


def timed(call):
    start = time.perf_counter()
    out = call()
    return out, time.perf_counter() - start


CASES = {"sum": plain_sum, "filter": kept, **globals()}
print("ready", flush=True)
for line in sys.stdin:
    word, *length = line.split()
    if length:
        case, (call, is_right) = word, CASES[word](int(*length))
        print("ready", flush=True)
        continue
    out, seconds = timed(call)
    if seconds < BRIEF:
        out, seconds = timed(call)
    if word == "check" and not is_right(out):
        sys.exit(f"PyOpenCL's {case} is wrong")
    print(seconds, flush=True)
