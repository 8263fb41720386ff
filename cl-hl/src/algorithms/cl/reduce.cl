// Reduces each tile to one value, in a fixed order. The host defines SUM, DOT, MIN or MAX.

#if defined(SUM) || defined(DOT)
#define COMBINE(a, b) ((a) + (b))
#define NEUTRAL(tile) 0
#else
// Taking an element twice changes neither extreme.
#define NEUTRAL(tile) (tile)[0]
#if defined(MIN) && defined(FLOAT)
#define COMBINE fmin
#elif defined(MIN)
#define COMBINE min
#elif defined(FLOAT)
#define COMBINE fmax
#else
#define COMBINE max
#endif
#endif

// Combines `count` values, a power of two, pairwise into the first.
#define FOLD(array, count, member)                                              \
    UNROLL for (uint rest = (count) / 2; rest > 0; rest /= 2) {                 \
        UNROLL for (uint i = 0; i < rest; i++) {                                \
            array[i] member = COMBINE(array[i] member, array[i + rest] member); \
        }                                                                       \
    }

// Only DOT reads `b`.
SIZED_FOR_TILES
kernel void reduce(global T* totals, global const T* a, ulong a_start, global const T* b,
                   ulong b_start, ulong len) {
    const ulong tile = get_group_id(0);
    const uint length = tile_length(len, tile);
    a += a_start + tile * TILE;
    const T neutral = NEUTRAL(a);

    Row total;
    total.all = (VECTOR)(neutral);
    for (uint round = 0; round < ROUNDS; round++) {
        if (ROUNDS > 1 && round * ROUND >= length) break;
        const uint first = round * ROUND + get_local_id(0) * LANES;
        Row rows[ROWS];
        load_rows(rows, a, length, first, GROUP * LANES, neutral);
#ifdef DOT
        Row factors[ROWS];
        load_rows(factors, b + b_start + tile * TILE, length, first, GROUP * LANES, 0);
        UNROLL for (uint r = 0; r < ROWS; r++) rows[r].all *= factors[r].all;
#endif
        FOLD(rows, ROWS, .all)
        total.all = COMBINE(total.all, rows[0].all);
    }
    FOLD(total.lane, LANES, )
    T mine = total.lane[0];

#if GROUP > 1
    local T exchange[EXCHANGE], warps[WARPS];
    UNROLL for (uint distance = 1; distance < WARP; distance *= 2) {
        const T other = from_lane(mine, MY_LANE ^ distance, exchange);
        mine = COMBINE(mine, other);
    }
    if (MY_LANE == 0) warps[MY_WARP] = mine;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        FOLD(warps, WARPS, )
        totals[tile] = warps[0];
    }
#else
    totals[tile] = mine;
#endif
}
