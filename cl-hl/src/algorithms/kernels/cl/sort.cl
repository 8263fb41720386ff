// One pass of a radix sort, on the bits that `mask` selects at `shift`. A tile is one round.
//
// `scatter` moves each tile's keys of each digit to their places, keeping their order. It learns
// those places from a table:
// - Portably, `count` fills it for each pass, with a row for each digit and a column for each tile,
//   and the host scans it.
// - On NVIDIA it starts as zeros, and `count` runs once, for the totals of each pass's digits. Each
//   tile then posts its own counts, and adds up those of the tiles before it.
//
// Keys travel as OUT, and with IS_PAIRS the values as VALUE. A key's unsigned order is the wanted one
// once `flip` has been XORed into it. PLACE holds any place in the output.

#define DIGITS 256
#define SIGN_BIT ((OUT)1 << (8 * sizeof(OUT) - 1))

// Gives a float the order of a signed integer, and back again.
#ifdef IS_FLOAT
#define SIGNED(key) ((key) & SIGN_BIT ? (key) ^ (SIGN_BIT - 1) : (key))
#else
#define SIGNED(key) (key)
#endif

#define DIGIT_AT(key, shift, mask) (((uint)(SIGNED(key) >> (shift)) ^ (uint)(flip >> (shift))) & (mask))
#define DIGIT(key) DIGIT_AT(key, shift, mask)
// The key that comes last, with which a short tile is padded.
#define LAST_KEY SIGNED((OUT)~flip)

#define CELL(digit) table[(ulong)(digit) * get_num_groups(0) + get_group_id(0)]

#if GROUP > 1
// Each work-item looks after this many consecutive digits, from MY_DIGITS.
#define SHARE (DIGITS / GROUP)
#define MY_DIGITS ((uint)get_local_id(0) * SHARE)
#define EACH_DIGIT(d) UNROLL for (uint d = 0; d < SHARE; d++)

// A warp's part of local memory while it ranks its keys. It starts as zeros.
typedef struct {
    // For each digit, its count, and later its next position on the stage.
    uint next[DIGITS];
#if !NVIDIA
    // For each digit, the lanes that hold it in this row.
    uint lanes[DIGITS];
#endif
} Ranking;

// Returns the position of this lane's key, and moves its digit's past the warp's row of keys.
INLINE uint rank_in_warp(uint digit, local Ranking* ranking) {
#if NVIDIA
    uint peers = ~0u;
    UNROLL for (uint bit = 1; bit < DIGITS; bit *= 2) {
        uint same;
        __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1;"
                         "@!p not.b32 %0, %0; }" : "=r"(same) : "r"(digit & bit));
        peers &= same;
    }
#else
    atomic_or(ranking->lanes + digit, 1u << MY_LANE);
    warp_barrier();
    const uint peers = ranking->lanes[digit];
#endif
    const uint position = ranking->next[digit] + popcount(peers & ((1u << MY_LANE) - 1));
    warp_barrier();
    if (peers >> MY_LANE == 1) {
        ranking->next[digit] = position + 1;
#if !NVIDIA
        ranking->lanes[digit] = 0;
#endif
    }
    warp_barrier();
    return position;
}

// Hides where a value came from, so that the compiler spends no registers on keeping its parts, or
// what it has computed from it.
INLINE uint anew(uint value) {
#if NVIDIA
    __asm__ volatile("" : "+r"(value));
#endif
    return value;
}

// Numbers of `bits` bits, packed so that they take few registers. Each is put once.
#define PACKED(name, bits) uint name[(ITEMS * bits + 31) / 32] = {0}
#define PUT(name, bits, i, number) \
    name[i * bits / 32] = anew(name[i * bits / 32] | (number) << (i * bits % 32))
#define GET(name, bits, i) (name[i * bits / 32] >> (i * bits % 32) & ((1u << bits) - 1))
#endif

#if NVIDIA
// The table: a ticket counter for each pass, the digits' totals for each, and a row for each tile.
#define PASSES 8
#define DIGIT_TOTALS(pass) (table + PASSES + (pass) * DIGITS)
#define POSTS DIGIT_TOTALS(PASSES)

// A post is a number under a tag, which grows from pass to pass. It is the tile's own count, or the
// place after its keys.
#define OWN_COUNT ((2 * pass + 1) << 56)
#define END_PLACE ((2 * pass + 2) << 56)
#define NUMBER(post) ((post) & (((ulong)1 << 56) - 1))

// The posts that are read at once.
#define WINDOW 2

// Returns the place after the keys of one digit in the tiles before this one, which is not the
// first. The first posts only its end, so the walk stops there at the latest.
INLINE ulong earlier_keys(global ulong* column, uint tile, ulong pass) {
    ulong place = 0;
    while (tile > 0) {
        ulong posts[WINDOW];
        UNROLL for (uint w = 0; w < WINDOW; w++) {
            posts[w] = w < tile ? peek_word(column + (ulong)(tile - 1 - w) * DIGITS) : 0;
        }
        UNROLL for (uint w = 0; w < WINDOW; w++) {
            if (posts[w] < OWN_COUNT) break;
            place += NUMBER(posts[w]);
            if (posts[w] >= END_PLACE) return place;
            tile--;
        }
    }
    return place;
}
#endif

// On NVIDIA, `mask` selects the bits of all the passes.
SIZED_FOR_TILES
kernel void count(global ulong* table, global const OUT* keys, ulong keys_start, ulong flip,
                  ulong shift, ulong mask, ulong len, ulong rounds) {
    keys += keys_start;
#if NVIDIA
    local uint counts[sizeof(OUT)][DIGITS];
    for (uint pass = 0; pass < sizeof(OUT); pass++) EACH_DIGIT(d) counts[pass][MY_DIGITS + d] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_ROUND(base, len, rounds) {
        const uint length = round_length(len, base);
        // The padding falls in the last digit, whose total no other digit's place depends on.
        LOAD(OUT, mine, keys + base, length, LAST_KEY)
        EACH_ITEM(i, length) {
            const OUT digits = (OUT)(SIGNED(mine[i]) ^ flip) >> (uint)shift & (OUT)mask;
            UNROLL for (uint pass = 0; pass < sizeof(OUT); pass++) {
                if (mask >> 8 * pass) atomic_inc(counts[pass] + (uchar)(digits >> 8 * pass));
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint pass = 0; pass < sizeof(OUT); pass++) {
        EACH_DIGIT(d) add_to_count(DIGIT_TOTALS(pass) + MY_DIGITS + d, counts[pass][MY_DIGITS + d]);
    }
#else
    const ulong base = (ulong)get_group_id(0) * ROUND;
    const uint length = round_length(len, base);
    // The padding is counted last of all, so an exclusive scan leaves it out.
    LOAD(OUT, mine, keys + base, length, LAST_KEY)
#if GROUP == 1
    uint counts[DIGITS] = {0};
    EACH_ITEM(i, length) counts[DIGIT(mine[i])]++;
    for (uint d = 0; d < DIGITS; d++) CELL(d) = counts[d];
#else
    local uint counts[DIGITS];
    EACH_DIGIT(d) counts[MY_DIGITS + d] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_ITEM(i, length) atomic_inc(counts + DIGIT(mine[i]));
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_DIGIT(d) CELL(MY_DIGITS + d) = counts[MY_DIGITS + d];
#endif
#endif
}

// Every place is compared with `len`. That drops the padding, and it keeps the writes in bounds
// when a driver runs this after it has skipped the commands that fill the table.
SIZED_FOR_TILES
kernel void scatter(global OUT* to_keys, ulong to_keys_start, global const OUT* keys,
                    ulong keys_start, global VALUE* to_values, ulong to_values_start,
                    global const VALUE* values, ulong values_start, global ulong* table,
                    ulong pass, ulong flip, ulong wide_shift, ulong wide_mask, ulong len) {
    uint shift = wide_shift, mask = (uchar)wide_mask;
#if NVIDIA
    local uint ticket;
    const ulong tile = take_ticket(table + pass, &ticket);
    if (tile >= get_num_groups(0)) return;
#else
    const ulong tile = get_group_id(0);
#endif
    const uint length = round_length(len, tile * ROUND);
    to_keys += to_keys_start;
    LOAD(OUT, mine, keys + keys_start + tile * ROUND, length, LAST_KEY)
#ifdef IS_PAIRS
    to_values += to_values_start;
    values += values_start + tile * ROUND;
#endif

#if GROUP == 1
    ulong next[DIGITS];
    for (uint d = 0; d < DIGITS; d++) next[d] = CELL(d);
    EACH_ITEM(i, length) {
        const OUT key = mine[i];
        const ulong place = next[DIGIT(key)]++;
        if (place >= len) continue;
        to_keys[place] = key;
#ifdef IS_PAIRS
        to_values[place] = values[i];
#endif
    }
#else
    // The tile is sorted in local memory first, so that neighbours write to neighbouring places.
    local union {
        Ranking warps[WARPS];
        OUT keys[ROUND];
#ifdef IS_PAIRS
        VALUE values[ROUND];
#endif
    } stage;
    local Exchange exchange;
    // For each digit, what to add to a position on the stage to get a place in the output.
    local PLACE distances[DIGITS];
    local Ranking* const ranking = stage.warps + MY_WARP;

    ulong starts[SHARE];
    Total all;
#if NVIDIA
    if (tile == 0) {
        ulong sum = 0;
        EACH_DIGIT(d) {
            starts[d] = sum;
            sum += DIGIT_TOTALS(pass)[MY_DIGITS + d];
        }
        sum = earlier_count(sum, &all, &exchange);
        EACH_DIGIT(d) starts[d] += sum;
    }
#else
    EACH_DIGIT(d) starts[d] = CELL(MY_DIGITS + d);
#endif
    UNROLL for (uint d = 0; d < DIGITS; d += WARP) {
        ranking->next[d + MY_LANE] = 0;
#if !NVIDIA
        ranking->lanes[d + MY_LANE] = 0;
#endif
    }
    warp_barrier();
    // Counting comes before ranking, so that later tiles get the counts early.
    EACH_ITEM(i, length) atomic_inc(ranking->next + DIGIT(mine[i]));
    barrier(CLK_LOCAL_MEM_FENCE);

    // Scan the counts, by digit and then by warp, into positions on the stage.
    uint own[SHARE], positions[SHARE], position = 0;
    EACH_DIGIT(d) {
        own[d] = 0;
        UNROLL for (uint w = 0; w < WARPS; w++) own[d] += stage.warps[w].next[MY_DIGITS + d];
        position += own[d];
#if NVIDIA
        if (tile > 0) post_word(POSTS + tile * DIGITS + MY_DIGITS + d, OWN_COUNT | own[d]);
#endif
    }
    position = earlier_count(position, &all, &exchange);
    EACH_DIGIT(d) {
        positions[d] = position;
        UNROLL for (uint w = 0; w < WARPS; w++) {
            const uint here = stage.warps[w].next[MY_DIGITS + d];
            stage.warps[w].next[MY_DIGITS + d] = position;
            position += here;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    shift = anew(shift);
    PACKED(ranks, 16);
    EACH_ITEM(i, length) PUT(ranks, 16, i, rank_in_warp(DIGIT(mine[i]), ranking));
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_ITEM(i, length) stage.keys[GET(ranks, 16, i)] = mine[i];
#ifdef IS_PAIRS
    LOAD(VALUE, my_values, values, length, 0)
#endif
    EACH_DIGIT(d) {
#if NVIDIA
        global ulong* column = POSTS + MY_DIGITS + d;
        if (tile > 0) starts[d] = earlier_keys(column, tile, pass);
        post_word(column + tile * DIGITS, END_PLACE | NUMBER(starts[d] + own[d]));
#endif
        distances[MY_DIGITS + d] = starts[d] - positions[d];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    PACKED(digits, 8);
    EACH_ITEM(i, length) {
        const uint at = i * GROUP + get_local_id(0);
        const OUT key = stage.keys[at];
        const PLACE place = distances[DIGIT(key)] + at;
        if (place < (PLACE)len) to_keys[place] = key;
#ifdef IS_PAIRS
        PUT(digits, 8, i, DIGIT(key));
#endif
    }

#ifdef IS_PAIRS
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_ITEM(i, length) stage.values[GET(ranks, 16, i)] = my_values[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_ITEM(i, length) {
        const uint at = i * GROUP + get_local_id(0);
        const PLACE place = distances[GET(digits, 8, i)] + at;
        if (place < (PLACE)len) to_values[place] = stage.values[at];
    }
#endif
#endif
}
