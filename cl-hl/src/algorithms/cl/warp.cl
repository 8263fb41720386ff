// Exchanges within a warp, which here is any 32 consecutive work-items.
//
// NVIDIA has instructions for them. Elsewhere they go through local memory and barriers, assuming
// no lock-step, so the whole work-group must make each call.

#if GROUP > 1
#define WARP 32
#define WARPS (GROUP / WARP)
#define MY_WARP ((uint)get_local_id(0) / WARP)
#define MY_LANE ((uint)get_local_id(0) % WARP)

// The length of the `exchange` array that the functions below take.
#define EXCHANGE (NVIDIA ? 1 : GROUP)

// Makes a warp's writes to local memory visible to all of it.
INLINE void warp_barrier(void) {
#if NVIDIA
    __asm__ volatile("bar.warp.sync -1;" ::: "memory");
#else
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}

// Returns the `value` of another lane, modulo WARP.
INLINE T from_lane(T value, uint lane, local T* exchange) {
#if NVIDIA
    union {
        T all;
        uint word[sizeof(T) / 4];
    } moved = {value};
    UNROLL for (uint w = 0; w < sizeof(T) / 4; w++) {
        __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(moved.word[w]) : "r"(lane));
    }
    return moved.all;
#else
    exchange[get_local_id(0)] = value;
    warp_barrier();
    value = exchange[MY_WARP * WARP + lane % WARP];
    warp_barrier();
    return value;
#endif
}

// Returns the sum of the values of this lane and those below it.
INLINE T warp_scan(T value, local T* exchange) {
    UNROLL for (uint distance = 1; distance < WARP; distance *= 2) {
        const T below = from_lane(value, MY_LANE - distance, exchange);
        value = MY_LANE >= distance ? below + value : value;
    }
    return value;
}
#endif
