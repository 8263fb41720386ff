// Lets a tile learn the total of the tiles before it while the same kernel runs. NVIDIA only.
//
// Tiles post their totals on a board. The last of each 32 posts their total one level up, and so
// on. A tile combines the earlier siblings of each of its ancestors, so no wait is chained to
// another group's, and floats are added in an order that timing cannot change.
//
// The board starts as zeros, and its first word counts the tickets.

#if NVIDIA

// Enough for 2^30 tiles.
#define LEVELS 6

// A post takes one word of the board for each 32 bits of a total.
#define POSTED ((ulong)1 << 32)

INLINE void post(global ulong* level, uint index, Total total) {
    Words sent = {{0}};
    sent.all = total;
    UNROLL for (uint w = 0; w < TOTAL_WORDS; w++) {
        post_word(level + (ulong)index * TOTAL_WORDS + w, POSTED | sent.word[w]);
    }
}

INLINE Total await_post(global ulong* level, uint index) {
    Words received;
    ulong flags;
    do {
        flags = POSTED;
        UNROLL for (uint w = 0; w < TOTAL_WORDS; w++) {
            const ulong word = peek_word(level + (ulong)index * TOTAL_WORDS + w);
            received.word[w] = word;
            flags &= word;
        }
    } while (!flags);
    return received.all;
}

// Posts this tile's total, and returns that of the tiles before it. Each warp takes one level.
INLINE Total look_back(global ulong* board, uint tile, Total total, local Total parts[LEVELS]) {
    if (get_local_id(0) == 0) post(board + 1, tile, total);
    for (uint depth = MY_WARP; depth < LEVELS; depth += WARPS) {
        global ulong* level = board + 1;
        ulong posts = get_num_groups(0);
        for (uint d = 0; d < depth; d++, posts /= WARP) level += posts * TOTAL_WORDS;

        const uint index = tile >> (5 * depth), siblings = index % WARP;
        const bool is_last = ((tile + 1) & ((WARP << (5 * depth)) - 1)) == 0;
        Total sum = neutral();
        if (MY_LANE < siblings || is_last) sum = await_post(level, index - siblings + MY_LANE);
        sum = warp_scan(sum, 0);
        if (is_last && MY_LANE == WARP - 1) post(level + posts * TOTAL_WORDS, index / WARP, sum);
        sum = from_lane(sum, siblings - 1, 0);
        if (siblings == 0) sum = neutral();
        if (MY_LANE == 0) parts[depth] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    Total carry = neutral();
    UNROLL for (uint depth = 0; depth < LEVELS; depth++) carry = combine(parts[depth], carry);
    return carry;
}

#endif
