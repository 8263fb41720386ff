// One pass of a radix sort, on the 8 bits at `shift`.
//
// `count` fills a table with a row for each digit and a column for each tile. Its exclusive scan
// says where each tile's keys of each digit go, and `scatter` moves them there, keeping their order.
//
// Keys travel as BITS, and with PAIRS the values as VALUE. T is uint, for the warps' counts.

#define DIGITS 256

// Maps a key to bits whose unsigned order is the key's.
INLINE BITS ordered(BITS key) {
#if defined(FLOAT)
    return key ^ (key & SIGN_BIT ? ~(BITS)0 : SIGN_BIT);
#elif defined(SIGNED)
    return key ^ SIGN_BIT;
#else
    return key;
#endif
}

// The key that comes last, with which a short tile is padded.
#if defined(FLOAT) || defined(SIGNED)
#define LAST_KEY (~SIGN_BIT)
#else
#define LAST_KEY (~(BITS)0)
#endif

#define DIGIT(key) ((uint)(ordered(key) >> shift) % DIGITS)
#define CELL(digit) table[(ulong)(digit) * get_num_groups(0) + get_group_id(0)]

#if GROUP > 1
// Each work-item looks after this many consecutive digits, from MY_DIGITS.
#define SHARE (DIGITS / GROUP)
#define MY_DIGITS ((uint)get_local_id(0) * SHARE)

// Reads this work-item's elements of a tile. A warp's are consecutive, row after row.
#define FIRST_ITEM (MY_WARP * ROWS * WARP + MY_LANE)
#define LOAD_ITEMS(items, tile, pad)                                                       \
    if (length == TILE) {                                                                  \
        UNROLL for (uint r = 0; r < ROWS; r++) items[r] = ((tile) + FIRST_ITEM)[r * WARP]; \
    } else {                                                                               \
        UNROLL for (uint r = 0; r < ROWS; r++) {                                           \
            const uint at = FIRST_ITEM + r * WARP;                                         \
            items[r] = at < length ? (tile)[at] : (pad);                                   \
        }                                                                                  \
    }

// Returns how many keys of this digit the warp has met before this one, and counts this row in.
// `lanes` is all zeros between calls.
INLINE uint rank_in_warp(uint digit, local uint counts[DIGITS], local uint lanes[DIGITS]) {
    const uint me = 1u << MY_LANE;
    atomic_or(lanes + digit, me);
    warp_barrier();
    const uint peers = lanes[digit];
    const uint earlier = counts[digit], below = popcount(peers & (me - 1));
    warp_barrier();
    if (below == 0) {
        counts[digit] = earlier + popcount(peers);
        lanes[digit] = 0;
    }
    warp_barrier();
    return earlier + below;
}
#endif

SIZED_FOR_TILES
kernel void count(global ulong* table, global const BITS* keys, ulong keys_start, ulong len,
                  uint shift) {
    const ulong tile = get_group_id(0);
    const uint length = tile_length(len, tile);
    keys += keys_start + tile * TILE;
#if GROUP == 1
    uint counts[DIGITS] = {0};
    for (uint i = 0; i < length; i++) counts[DIGIT(keys[i])]++;
    for (uint d = 0; d < DIGITS; d++) CELL(d) = counts[d];
#else
    local uint counts[DIGITS];
    BITS mine[ROWS];
    // The padding is counted in the table's last cell, which an exclusive scan leaves out.
    LOAD_ITEMS(mine, keys, LAST_KEY)
    UNROLL for (uint d = 0; d < SHARE; d++) counts[MY_DIGITS + d] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (uint r = 0; r < ROWS; r++) atomic_inc(counts + DIGIT(mine[r]));
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (uint d = 0; d < SHARE; d++) CELL(MY_DIGITS + d) = counts[MY_DIGITS + d];
#endif
}

// Every place is compared with `len`. That drops the padding, and it keeps the writes in bounds
// when a driver runs this after it has skipped the commands that fill the table.
SIZED_FOR_TILES
kernel void scatter(global BITS* to_keys, ulong to_keys_start, global const BITS* keys,
                    ulong keys_start, global VALUE* to_values, ulong to_values_start,
                    global const VALUE* values, ulong values_start, global const ulong* table,
                    ulong len, uint shift) {
    const ulong tile = get_group_id(0);
    const uint length = tile_length(len, tile);
    to_keys += to_keys_start;
    keys += keys_start + tile * TILE;
#ifdef PAIRS
    to_values += to_values_start;
    values += values_start + tile * TILE;
#endif

#if GROUP == 1
    ulong next[DIGITS];
    for (uint d = 0; d < DIGITS; d++) next[d] = CELL(d);
    for (uint i = 0; i < length; i++) {
        const BITS key = keys[i];
        const ulong place = next[DIGIT(key)]++;
        if (place >= len) continue;
        to_keys[place] = key;
#ifdef PAIRS
        to_values[place] = values[i];
#endif
    }
#else
    // The tile is sorted in local memory first, so that neighbours write to neighbouring places.
    local union {
        uint lanes[WARPS][DIGITS];
        BITS keys[TILE];
#ifdef PAIRS
        VALUE values[TILE];
#endif
    } stage;
    local uint counts[WARPS][DIGITS], exchange[EXCHANGE], warps[WARPS];
    // For each digit, what to add to a position on the stage to get a place in the output.
    local ulong distances[DIGITS];

    BITS mine[ROWS];
    ulong starts[SHARE];
    LOAD_ITEMS(mine, keys, LAST_KEY)
    UNROLL for (uint d = 0; d < SHARE; d++) starts[d] = CELL(MY_DIGITS + d);
    UNROLL for (uint d = 0; d < DIGITS; d += WARP) {
        counts[MY_WARP][d + MY_LANE] = 0;
        stage.lanes[MY_WARP][d + MY_LANE] = 0;
    }
    warp_barrier();

    uint ranks[ROWS];
    UNROLL for (uint r = 0; r < ROWS; r++) {
        ranks[r] = rank_in_warp(DIGIT(mine[r]), counts[MY_WARP], stage.lanes[MY_WARP]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // Scan the counts, by digit and then by warp, into positions on the stage.
    uint total = 0;
    UNROLL for (uint d = 0; d < SHARE; d++) {
        UNROLL for (uint w = 0; w < WARPS; w++) total += counts[w][MY_DIGITS + d];
    }
    uint position = warp_scan(total, exchange);
    if (MY_LANE == WARP - 1) warps[MY_WARP] = position;
    barrier(CLK_LOCAL_MEM_FENCE);
    position -= total;
    UNROLL for (uint w = 0; w < WARPS; w++) position += w < MY_WARP ? warps[w] : 0;
    UNROLL for (uint d = 0; d < SHARE; d++) {
        distances[MY_DIGITS + d] = starts[d] - position;
        UNROLL for (uint w = 0; w < WARPS; w++) {
            const uint here = counts[w][MY_DIGITS + d];
            counts[w][MY_DIGITS + d] = position;
            position += here;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    UNROLL for (uint r = 0; r < ROWS; r++) {
        ranks[r] += counts[MY_WARP][DIGIT(mine[r])];
        stage.keys[ranks[r]] = mine[r];
    }
#ifdef PAIRS
    VALUE my_values[ROWS];
    uint digits[ROWS];
    LOAD_ITEMS(my_values, values, 0)
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (uint r = 0; r < ROWS; r++) {
        const uint at = r * GROUP + get_local_id(0);
        const BITS key = stage.keys[at];
        const ulong place = distances[DIGIT(key)] + at;
        if (place < len) to_keys[place] = key;
#ifdef PAIRS
        digits[r] = DIGIT(key);
#endif
    }

#ifdef PAIRS
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (uint r = 0; r < ROWS; r++) stage.values[ranks[r]] = my_values[r];
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (uint r = 0; r < ROWS; r++) {
        const uint at = r * GROUP + get_local_id(0);
        const ulong place = distances[digits[r]] + at;
        if (place < len) to_values[place] = stage.values[at];
    }
#endif
#endif
}
