// Combines totals across a warp and a work-group.
//
// NVIDIA has instructions for a warp. Elsewhere totals go through local memory and barriers,
// assuming no lock-step, so the whole work-group must make each call.

#if GROUP == 1

typedef uint Exchange;

INLINE Total group_total(Total mine, local Exchange* exchange) {
    return mine;
}

#else

typedef struct {
    Total items[NVIDIA ? 1 : GROUP], warps[WARPS];
} Exchange;

// Makes a warp's writes to local memory visible to all of it.
INLINE void warp_barrier(void) {
#if NVIDIA
    __asm__ volatile("bar.warp.sync -1;" ::: "memory");
#else
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}

// Returns the total of another lane, modulo WARP.
INLINE Total from_lane(Total mine, uint lane, local Exchange* exchange) {
#if NVIDIA
    Words moved = {{0}};
    moved.all = mine;
    UNROLL for (uint w = 0; w < TOTAL_WORDS; w++) {
        __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(moved.word[w]) : "r"(lane));
    }
    return moved.all;
#else
    exchange->items[get_local_id(0)] = mine;
    warp_barrier();
    mine = exchange->items[MY_WARP * WARP + lane % WARP];
    warp_barrier();
    return mine;
#endif
}

// Returns the total of this lane and those below it.
INLINE Total warp_scan(Total mine, local Exchange* exchange) {
    UNROLL for (uint distance = 1; distance < WARP; distance *= 2) {
        const Total below = from_lane(mine, MY_LANE - distance, exchange);
        if (MY_LANE >= distance) mine = combine(below, mine);
    }
    return mine;
}

// Takes each warp's total from its last lane. Returns that of the warps before this one, and sets
// `all` to the group's. Another call must wait for a barrier.
INLINE Total earlier_warps(Total mine, Total* all, local Exchange* exchange) {
    if (MY_LANE == WARP - 1) exchange->warps[MY_WARP] = mine;
    barrier(CLK_LOCAL_MEM_FENCE);
    Total before = neutral();
    *all = before;
    UNROLL for (uint w = 0; w < WARPS; w++) {
        if (w == MY_WARP) before = *all;
        *all = combine(*all, exchange->warps[w]);
    }
    return before;
}

// Returns the sum of the `count` of the work-items before this one, as `earlier_warps` does.
INLINE ACC earlier_count(ACC count, Total* all, local Exchange* exchange) {
    const Total within = warp_scan(total_of(count), exchange);
    return earlier_warps(within, all, exchange).value + within.value - count;
}

// Combines neighbours, then neighbouring pairs, and so on. Work-item 0 gets the result.
INLINE Total group_total(Total mine, local Exchange* exchange) {
    UNROLL for (uint distance = 1; distance < WARP; distance *= 2) {
        mine = combine(mine, from_lane(mine, MY_LANE ^ distance, exchange));
    }
    local Total* warps = exchange->warps;
    if (MY_LANE == 0) warps[MY_WARP] = mine;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) != 0) return mine;
    UNROLL for (uint step = 1; step < WARPS; step *= 2) {
        UNROLL for (uint w = 0; w < WARPS; w += 2 * step) warps[w] = combine(warps[w], warps[w + step]);
    }
    return warps[0];
}

#if NVIDIA
// What follows lets a work-group wait for others, which must keep running once they have started.

// Gives out tiles in the order that groups start, so that none waits for one that is not running.
INLINE uint take_ticket(global ulong* counter, local uint* ticket) {
    if (get_local_id(0) == 0) *ticket = atomic_inc((global uint*)counter);
    barrier(CLK_LOCAL_MEM_FENCE);
    return *ticket;
}

// A word that passes between groups carries its own flag, so it needs no fence.
INLINE void post_word(global ulong* at, ulong word) {
    __asm__ volatile("st.relaxed.gpu.global.u64 [%0], %1;" :: "l"(at), "l"(word));
}

INLINE ulong peek_word(global ulong* at) {
    ulong word;
    __asm__ volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(at));
    return word;
}
#endif

#endif
