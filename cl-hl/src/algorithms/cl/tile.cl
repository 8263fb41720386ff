// How a work-group finds its tile, and moves it between global memory and registers.
//
// The host defines the element TYPE, its unsigned twin BITS, FLOAT or SIGNED, and the shape:
// a tile is ROUNDS rounds, in which each of GROUP work-items takes ROWS vectors of LANES elements.
// NVIDIA is 1 where inline PTX may be used.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#elif defined(DOUBLES)
// A program is built for all devices of its context. This one never runs it, but must compile it.
#undef TYPE
#undef FLOAT
#define TYPE ulong
#endif

typedef TYPE T;

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

#define ROUND (GROUP * ROWS * LANES)
#define TILE (ROUND * ROUNDS)
#define SIGN_BIT ((BITS)1 << (8 * sizeof(BITS) - 1))

#define SIZED_FOR_TILES __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#define INLINE static inline __attribute__((always_inline))

// A GPU keeps an array in registers only if its loops are unrolled. On a CPU that just slows the build.
#if GROUP > 1
#define UNROLL _Pragma("unroll")
#else
#define UNROLL
#endif

// Returns how many of `len` elements lie in a tile.
INLINE uint tile_length(ulong len, ulong tile) {
    return min(len - tile * TILE, (ulong)TILE);
}

#if LANES > 1
#define VECTOR JOIN(TYPE, LANES)

typedef union {
    VECTOR all;
    T lane[LANES];
} Row;

#if GROUP > 1
// `vload` promises no alignment, so a GPU's compiler may split it into scalar loads.
#define FITS_VECTORS(pointer) ((size_t)(pointer) % sizeof(VECTOR) == 0)
#define LOAD(pointer) (*(global const VECTOR*)(pointer))
#define STORE(value, pointer) (*(global VECTOR*)(pointer) = (value))
#else
#define FITS_VECTORS(pointer) true
#define LOAD(pointer) JOIN(vload, LANES)(0, pointer)
#define STORE(value, pointer) JOIN(vstore, LANES)(value, 0, pointer)
#endif

// Reads the vectors at `first`, `first + stride` and so on, with `pad` past the tile's `length`.
INLINE void load_rows(Row* rows, global const T* tile, uint length, uint first, uint stride, T pad) {
    if (length == TILE && FITS_VECTORS(tile)) {
        UNROLL for (uint r = 0; r < ROWS; r++) rows[r].all = LOAD(tile + first + r * stride);
        return;
    }
    UNROLL for (uint r = 0; r < ROWS; r++) {
        UNROLL for (uint l = 0; l < LANES; l++) {
            const uint at = first + r * stride + l;
            rows[r].lane[l] = at < length ? tile[at] : pad;
        }
    }
}

// Writes the same places, up to the tile's `length`.
INLINE void store_rows(const Row* rows, global T* tile, uint length, uint first, uint stride) {
    if (length == TILE && FITS_VECTORS(tile)) {
        UNROLL for (uint r = 0; r < ROWS; r++) STORE(rows[r].all, tile + first + r * stride);
        return;
    }
    UNROLL for (uint r = 0; r < ROWS; r++) {
        UNROLL for (uint l = 0; l < LANES; l++) {
            const uint at = first + r * stride + l;
            if (at < length) tile[at] = rows[r].lane[l];
        }
    }
}
#endif
