// How a work-group walks its tile, and moves elements between global memory and registers.
//
// A tile is some rounds. In each, every one of GROUP work-items takes ROWS runs of LANES elements,
// which are its items. Memory is typed as unsigned integers, whatever it holds. NVIDIA is 1 where
// inline PTX may be used.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
// Some drivers print warnings, and the option that hides them would keep a program out of the cache.
#pragma clang diagnostic ignored "-Weverything"
// Each operation is rounded, as in Rust.
#pragma OPENCL FP_CONTRACT OFF

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define INLINE static inline __attribute__((always_inline))

#define ITEMS (ROWS * LANES)
#define ROUND (GROUP * ITEMS)

// Returns how many of `len` elements lie in the round that starts at `base`.
INLINE uint round_length(ulong len, ulong base) {
    return min(len - base, (ulong)ROUND);
}

// Sets `base` to the start of each round of this group's tile.
#define EACH_ROUND(base, len, rounds)                                                       \
    for (ulong base = get_group_id(0) * (rounds) * ROUND,                                   \
               end = min((ulong)(len), base + (rounds) * ROUND); base < end; base += ROUND)

#if GROUP == 1

#define UNROLL
#define FIRST 0
#define STEP(i) (i)
#define EACH_ITEM(i, length) for (uint i = 0; i < (length); i++)
#define LOAD(type, items, from, length, pad) global const type* const items = (from);
#define STORE(type, to, length, i, value) EACH_ITEM(i, length) (to)[i] = (value);

// Sets the items of `to` eight at a time, to a `value` that is in terms of WIDE(items). The rest of
// the last eight may sway how a function computes the others, so FILL_UP sets it first.
#define EACH_WIDE(to, length, value) for (uint i = 0; i < (length); i += 8) vstore8(value, 0, to + i);
#define WIDE(items) vload8(0, items + i)
#define FILL_UP(items, length) for (uint i = length; i % 8; i++) items[i] = 1;

#else

// A GPU keeps an array in registers only if its loops are unrolled.
#define UNROLL _Pragma("unroll")

// Any 32 consecutive work-items. Their items are consecutive, row after row.
#define WARP 32
#define WARPS (GROUP / WARP)
#define MY_WARP ((uint)get_local_id(0) / WARP)
#define MY_LANE ((uint)get_local_id(0) % WARP)
#define FIRST ((MY_WARP * ROWS * WARP + MY_LANE) * LANES)
#define STEP(i) ((i) / LANES * (WARP * LANES) + (i) % LANES)

// Also visits the items past `length`, which hold padding.
#define EACH_ITEM(i, length) UNROLL for (uint i = 0; i < ITEMS; i++)

#if LANES > 1
#define VECTOR(type) JOIN(type, LANES)
#else
#define VECTOR(type) type
#endif
#define ROW(type) union { VECTOR(type) all; type lane[LANES]; }

// `vload` promises no alignment, so a GPU's compiler may split it into scalar loads.
#define FITS_VECTORS(type, pointer, length) \
    ((length) == ROUND && (size_t)(pointer) % sizeof(VECTOR(type)) == 0)

// Declares `items` as this work-item's part of the round at `from`.
#define LOAD(type, items, from, length, pad)                                                 \
    type items[ITEMS];                                                                       \
    if (FITS_VECTORS(type, from, length)) {                                                  \
        UNROLL for (uint i = 0; i < ITEMS; i += LANES) {                                     \
            ROW(type) row;                                                                   \
            row.all = *(global const VECTOR(type)*)((from) + FIRST + STEP(i));               \
            UNROLL for (uint l = 0; l < LANES; l++) items[i + l] = row.lane[l];              \
        }                                                                                    \
    } else {                                                                                 \
        EACH_ITEM(i, length) items[i] = OFFSET(i) < length ? ((from) + FIRST)[STEP(i)] : pad; \
    }

// Writes `value`, which is in terms of `i`, for each item within `length`.
#define STORE(type, to, length, i, value)                                       \
    if (FITS_VECTORS(type, to, length)) {                                       \
        UNROLL for (uint r = 0; r < ITEMS; r += LANES) {                        \
            ROW(type) row;                                                      \
            UNROLL for (uint i = r; i < r + LANES; i++) row.lane[i - r] = (value); \
            *(global VECTOR(type)*)((to) + FIRST + STEP(r)) = row.all;          \
        }                                                                       \
    } else {                                                                    \
        EACH_ITEM(i, length) {                                                  \
            if (OFFSET(i) < length) ((to) + FIRST)[STEP(i)] = (value);          \
        }                                                                       \
    }

#endif

// The place of an item in its round. It grows with `i`.
#define OFFSET(i) (FIRST + STEP(i))

// Sets the items past `length`.
#define PAD(items, length, pad)                      \
    if (length < ROUND) {                            \
        UNROLL for (uint i = 0; i < ITEMS; i++) {    \
            if (OFFSET(i) >= length) items[i] = pad; \
        }                                            \
    }

// Combines all the items pairwise into the first.
#define FOLD(items, operation)                                                               \
    _Pragma("unroll") for (uint rest = ITEMS / 2; rest > 0; rest /= 2) {                     \
        UNROLL for (uint i = 0; i < rest; i++) items[i] = operation(items[i], items[i + rest]); \
    }

// Declares `items` as this work-item's part of a random sequence that has `n` values in a block.
#define DRAW(type, n, function, items, seed, base, length)                            \
    type items[ITEMS];                                                                \
    UNROLL for (uint i = 0; i < (GROUP > 1 ? ITEMS : length); i += n) {               \
        union { type##n all; type lane[n]; } block;                                   \
        block.all = function(seed, (base) / n + OFFSET(i) / n);                       \
        _Pragma("unroll") for (uint l = 0; l < n; l++) items[i + l] = block.lane[l];  \
    }

#define PLUS(a, b) ((a) + (b))
// These skip a NaN, also a signalling one.
#define LESSER(a, b) ((a) < (b) || (b) != (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) || (b) != (b) ? (a) : (b))

// Adds to a count with 32-bit atomics, which every device has. It is whole once the kernel ends.
INLINE void add_to_count(global ulong* count, uint amount) {
#ifdef __ENDIAN_LITTLE__
    global uint *low = (global uint*)count, *high = low + 1;
#else
    global uint *high = (global uint*)count, *low = high + 1;
#endif
    if (amount && atomic_add(low, amount) > ~amount) atomic_inc(high);
}
