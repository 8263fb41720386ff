// Lets a tile learn the sum of the tiles before it while the same kernel runs. NVIDIA only: it
// waits on other work-groups, and needs those that have started to keep running.
//
// Tiles post their totals on a board. The last of each 32 posts their sum one level up, and so on.
// A tile adds the earlier siblings of each of its ancestors, so no wait is chained to another
// group's, and floats are added in an order that timing cannot change.

// Enough for 2^30 tiles.
#define LEVELS 6

// A post takes one word for each 32 bits of T. A word carries its own flag, so it needs no fence.
#define WORDS (sizeof(T) / 4)
#define POSTED ((ulong)1 << 32)

typedef union {
    T all;
    uint word[WORDS];
} Post;

// Gives out tiles in the order that groups start, so that none waits for one that is not running.
// The board starts as zeros, and its first word counts the tickets.
INLINE uint take_ticket(global ulong* board, local uint* ticket) {
    if (get_local_id(0) == 0) *ticket = atomic_inc((global uint*)board);
    barrier(CLK_LOCAL_MEM_FENCE);
    return *ticket;
}

INLINE void post(global ulong* level, uint index, T value) {
    const Post sent = {value};
    UNROLL for (uint w = 0; w < WORDS; w++) {
        __asm__ volatile("st.relaxed.gpu.global.u64 [%0], %1;"
                         :: "l"(level + index * WORDS + w), "l"(POSTED | sent.word[w]));
    }
}

INLINE T await_post(global ulong* level, uint index) {
    Post received;
    ulong flags;
    do {
        flags = POSTED;
        UNROLL for (uint w = 0; w < WORDS; w++) {
            ulong word;
            __asm__ volatile("ld.relaxed.gpu.global.u64 %0, [%1];"
                             : "=l"(word) : "l"(level + index * WORDS + w));
            received.word[w] = word;
            flags &= word;
        }
    } while (!flags);
    return received.all;
}

// Posts this tile's `total`, and returns the sum of those before it. Each warp takes one level.
INLINE T look_back(global ulong* board, uint tile, T total, local T parts[LEVELS]) {
    if (get_local_id(0) == 0) post(board + 1, tile, total);
    for (uint depth = MY_WARP; depth < LEVELS; depth += WARPS) {
        global ulong* level = board + 1;
        uint posts = get_num_groups(0);
        for (uint d = 0; d < depth; d++, posts /= WARP) level += posts * WORDS;

        const uint index = tile >> (5 * depth), siblings = index % WARP;
        const bool is_last = ((tile + 1) & ((WARP << (5 * depth)) - 1)) == 0;
        T sum = MY_LANE < siblings || is_last ? await_post(level, index - siblings + MY_LANE) : 0;
        sum = warp_scan(sum, 0);
        if (is_last && MY_LANE == WARP - 1) post(level + posts * WORDS, index / WARP, sum);
        sum = from_lane(sum, siblings - 1, 0);
        if (MY_LANE == 0) parts[depth] = siblings ? sum : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    T carry = 0;
    UNROLL for (uint depth = 0; depth < LEVELS; depth++) carry += parts[depth];
    return carry;
}
